#include "host/model/names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

namespace tracegap {

namespace {

char lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string lowered(text);
  std::ranges::transform(lowered, lowered.begin(), lower);
  return lowered;
}

bool same_but_for_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower, lower);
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
