// A dot file does not say what machine it draws. Any one label may mislead, since symbols may hold
// the signs that part a label, so each question here is put to the whole file.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/models/dot_labels.hpp"

namespace tracegap::formats {

/// Where `input/output` is parted.
struct Slash {
  std::string_view text = "/";
  bool last = false;
};

/// Throws `InputError`, which asks for `dot_kind`, where the file leaves it open.
DotKind evident_kind(const Drawing& drawing);

/// `kind` is a Mealy machine's, stochastic or not.
Slash evident_slash(const Drawing& drawing, DotKind kind);

/// Each state's output, if the labels give it after the state's name: `s0|on` or `0 / on`.
std::optional<std::vector<std::string_view>> outputs_after_names(const Drawing& drawing);

/// Whether the states' labels say no more than which state it is.
bool labels_are_names(const Drawing& drawing);

/// Throws `InputError` for a machine that has a stack.
void refuse_stacks(const Drawing& drawing);

}  // namespace tracegap::formats
