#include "host/systems/model/names.hpp"

#include <fmt/format.h>

#include <charconv>

namespace tracegap {

std::vector<std::string> names_of(const Symbols& symbols) {
  std::vector<std::string> names(symbols.size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = symbols.name(i);
  return names;
}

std::string in_one_line(const std::vector<Step>& steps) {
  std::string text;
  for (const auto& [action, observation] : steps) {
    text += fmt::format("{}{}{}{}", text.empty() ? "" : " ", action, observation.empty() ? "" : "=",
                        observation);
  }
  return text;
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

std::optional<u32> find_symbol(const Symbols& symbols, const NameIndex& names,
                               std::string_view text) {
  if (!symbols.numbered()) {
    if (const auto named = names.find(text)) return named;
  }
  u32 number = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || stop != text.end() || number >= symbols.size()) return std::nullopt;
  return number;
}

std::string describe_choices(const Symbols& symbols) {
  return symbols.numbered() ? fmt::format("a number from 0 to {}", symbols.size() - 1)
                            : "one of: " + list_names(names_of(symbols));
}

}  // namespace tracegap
