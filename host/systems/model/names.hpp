// Finding and listing symbols by name.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "host/core/text.hpp"
#include "kernels/portability.hpp"
#include "tracegap/compare.hpp"

namespace tracegap {

std::vector<std::string> names_of(const Symbols& symbols);

/// "listen=hear-left listen", as `predict` takes it. A step may lack either part.
std::string in_one_line(const std::vector<Step>& steps);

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
