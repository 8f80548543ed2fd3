#include "host/model/names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tracegap {

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string> names_of(const Symbols& symbols) {
  std::vector<std::string> names(symbols.size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = symbols.name(i);
  return names;
}

std::string list_names(std::span<const std::string> names) {
  constexpr std::size_t kShown = 12;
  if (names.empty()) return "none";
  const auto shown = names.first(std::min(kShown, names.size()));
  std::string list = fmt::format("{}", fmt::join(shown, ", "));
  if (names.size() > kShown) list += fmt::format(" and {} more", names.size() - kShown);
  return list;
}

NameIndex::NameIndex(std::span<const std::string> names) {
  for (const std::string& name : names) add(name);
}

bool NameIndex::add(const std::string& name) {
  const auto index = static_cast<u32>(exact_.size());
  if (!exact_.emplace(name, index).second) return false;
  const auto [entry, fresh] = folded_.emplace(lowercase(name), index);
  if (!fresh) entry->second.reset();
  return true;
}

std::optional<u32> NameIndex::find_exactly(std::string_view name) const {
  const auto entry = exact_.find(std::string(name));
  if (entry == exact_.end()) return std::nullopt;
  return entry->second;
}

std::optional<u32> NameIndex::find(std::string_view name) const {
  if (const auto index = find_exactly(name)) return index;
  const auto entry = folded_.find(lowercase(name));
  return entry == folded_.end() ? std::nullopt : entry->second;
}

}  // namespace tracegap
