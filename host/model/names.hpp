// Finding and listing symbols by name.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "kernels/portability.hpp"
#include "tracegap/model.hpp"

namespace tracegap {

std::string lowercase(std::string_view text);

bool same_but_for_case(std::string_view a, std::string_view b);

std::vector<std::string> names_of(const Symbols& symbols);

/// "a, b, c", cut short if there are many.
std::string list_names(std::span<const std::string> names);

/// Looks names up exactly, or failing that ignoring case, where that leaves one candidate.
class NameIndex {
 public:
  NameIndex() = default;
  explicit NameIndex(std::span<const std::string> names);

  /// Gives the name the next index. Returns false if it is there already.
  bool add(const std::string& name);

  [[nodiscard]] std::optional<u32> find_exactly(std::string_view name) const;
  [[nodiscard]] std::optional<u32> find(std::string_view name) const;

 private:
  std::unordered_map<std::string, u32> exact_;
  std::unordered_map<std::string, std::optional<u32>> folded_;
};

/// By its name in `names`, or else by its number.
std::optional<u32> find_symbol(const Symbols& symbols, const NameIndex& names,
                               std::string_view text);

/// Ends the sentence "Use ...".
std::string describe_choices(const Symbols& symbols);

}  // namespace tracegap
