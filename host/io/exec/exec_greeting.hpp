// The first line of an `exec:` program.
#pragma once

#include <vector>

#include "host/io/exec/exec_arrays.hpp"
#include "host/io/text/json_document.hpp"

namespace tracegap::live {

struct Greeting {
  unsigned protocol = 1;
  /// Without its name.
  Simulator::Description description{};
  /// One for each field.
  std::vector<const NumberType*> types{};
  /// Whether arrays follow a message's line as bytes. If not, they are lists in it.
  bool uses_buffers = false;
};

/// Throws `InputError`.
Greeting read_greeting(const formats::JsonValue& hello);

}  // namespace tracegap::live
