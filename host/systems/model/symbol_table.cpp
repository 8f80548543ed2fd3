#include "host/systems/model/symbol_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/core/plain_text.hpp"
#include "host/systems/logs/codes.hpp"
#include "host/systems/logs/spelling.hpp"
#include "tracegap/error.hpp"

namespace tracegap {

std::string SymbolTable::key_of(std::string_view name) const {
  return spelling_ == Spelling::kLogged ? logs::matching_key(name) : std::string(name);
}

// An observation may be a token of text, whose spaces count.
std::string SymbolTable::fold(std::string_view key) const {
  return spelling_ == Spelling::kLogged && kind_ == "actions" ? logs::outline_of(key)
                                                              : lowercase(key);
}

const std::vector<u32>& SymbolTable::declare(std::span<const std::string> names, bool has_order) {
  has_order_ = has_order;
  names_.reserve(names.size());
  for (const std::string& name : names) {
    const std::string key = key_of(name);
    const u32 number = by_index_.emplace_back(keys_.intern(key));
    if (number < names_.size()) continue;
    names_.push_back(name);
    if (std::string folded = fold(key); folded != key) {
      if (const auto [entry, is_new] = folded_.try_emplace(std::move(folded), number); !is_new)
        entry->second.reset();
    }
  }
  is_shared_.resize(names_.size());
  return by_index_;
}

std::optional<u32> SymbolTable::find_declared(std::string_view key) {
  const std::optional<u32> found = keys_.find(key);
  return found < declared() ? found : std::nullopt;
}

std::optional<u32> SymbolTable::find_recased(std::string_view key) {
  const std::string folded = fold(key);
  const std::optional<u32> plain = folded != key ? find_declared(folded) : std::nullopt;
  const auto other = folded_.find(folded);
  return other == folded_.end() ? plain : plain ? std::nullopt : other->second;
}

void SymbolTable::settle_on(const Symbols& logged, Match match) {
  const std::vector<std::string> names = names_of(logged);
  if (declared() == 0 || names.empty()) return;
  const auto is_index = [&](const std::string& name) {
    return has_order_ && to_count(name).value_or(~u64{0}) < by_index_.size();
  };
  const bool has_known_name = std::ranges::any_of(names, [&](const std::string& name) {
    return find_declared(key_of(name)) || find_recased(key_of(name));
  });
  if ((match == Match::kIndex || !has_known_name) && std::ranges::all_of(names, is_index)) {
    allow_indices(match);
  } else if (!has_known_name && (has_order_ || logs::measured_numbers(names).empty() ||
                                 logs::measured_numbers(names_).empty())) {
    refuse(names);
  }
}

void SymbolTable::keep_only(std::span<const std::string> kept) {
  for (const std::string& name : kept) kept_.insert(or_added(find(name), name));
  unmet_ = {kept_.lower_bound(declared()), kept_.end()};
  if (!kept.empty()) any_other_ = or_added(find(kAnyOther), kAnyOther);
}

std::string doubt_of_unmet(std::string_view kept) {
  return fmt::format(
      "`observations` names '{}', which neither side showed. Correct its spelling, or remove it.",
      printable(kept));
}

std::string SymbolTable::doubt() const {
  return unmet_.empty() ? "" : doubt_of_unmet(names_[*unmet_.begin()]);
}

std::optional<u32> SymbolTable::find(std::string_view name, bool in_any_case) {
  if (declared() == 0) return std::nullopt;
  const std::string key = key_of(name);
  const std::optional<u32> exact = find_declared(key);
  const std::optional<u32> named = exact || !in_any_case ? exact : find_recased(key);
  const u64 index = to_count(name).value_or(~u64{0});
  if (indices_ && index < by_index_.size() && (indices_ == Match::kIndex || !named)) {
    if (indices_ != Match::kIndex) note_match_by_index();
    return by_index_[index];
  }
  if (named != exact) recased_.emplace(name);
  return named;
}

std::vector<std::optional<u32>> SymbolTable::find_each(std::span<const std::string> names) {
  std::vector<std::optional<u32>> found(names.size());
  if (declared() == 0) return found;
  std::vector<u32> spellings(declared());
  std::vector<std::pair<std::size_t, u32>> recased;
  for (std::size_t i = 0; i < names.size(); ++i) {
    found[i] = find(names[i], false);
    const std::optional<u32> named = found[i] ? found[i] : find_recased(key_of(names[i]));
    if (named) ++spellings[*named];
    if (named && !found[i]) recased.emplace_back(i, *named);
  }
  for (const auto& [i, number] : recased) found[i] = find(names[i], spellings[number] == 1);
  return found;
}

u32 SymbolTable::or_added(std::optional<u32> found, std::string_view name) {
  if (found) {
    is_shared_[*found] = true;
    return *found;
  }
  const u32 number = keys_.intern(key_of(name));
  if (number == names_.size()) names_.emplace_back(name);
  unmet_.erase(number);
  return number;
}

std::vector<u32> SymbolTable::translate(const Symbols& symbols) {
  const std::vector<std::string> names = names_of(symbols);
  // Beside a model's list, which is complete, two spellings are one symbol.
  const auto found = find_each(std::span(names).first(has_order_ ? 0 : names.size()));
  std::vector<u32> numbers(names.size());
  for (std::size_t i = 0; i < names.size(); ++i)
    numbers[i] = has_order_ ? number_of(names[i]) : pooled(or_added(found[i], names[i]));
  return numbers;
}

void SymbolTable::refuse(std::span<const std::string> others) const {
  const auto own = std::span(names_).first(declared());
  const bool look_alike =
      spelling_ == Spelling::kLogged &&
      std::ranges::count(own, logs::outline_of(others[0]), logs::outline_of) > 0;
  throw Error(fmt::format(
      "the two sides have no {} in common{}. One has: {}. The other has: {}. Rename them, or {}.",
      kind_, look_alike ? ", since spaces and leading zeros count" : "", list_names(own),
      list_names(others),
      spelling_ == Spelling::kLogged ? "choose other `columns`"
                                     : "use `match=index` to pair them by position"));
}

void SymbolTable::add_notes(std::vector<std::string>& notes) const {
  if (has_matched_by_index_)
    notes.push_back(fmt::format("One side only numbers its {}, so they match by index.", kind_));
  if (!recased_.empty()) {
    notes.push_back(fmt::format("These {} were matched though their letter case differs: {}.",
                                kind_, list_names(std::vector(recased_.begin(), recased_.end()))));
  }
  if (const auto pairs = lookalikes(); !pairs.empty()) {
    notes.push_back(fmt::format("'{}' and '{}' count as two {}. If they are one, spell them alike.",
                                printable(names_[pairs[0].first]),
                                printable(names_[pairs[0].second]), kind_));
  }
}

std::vector<std::pair<u32, u32>> SymbolTable::lookalikes() const {
  // Among the many tokens of a text, names that look alike are the rule.
  constexpr std::size_t kMostNamesToCheck = 500;
  std::vector<std::pair<u32, u32>> pairs;
  if (spelling_ != Spelling::kLogged || names_.size() > kMostNamesToCheck) return pairs;
  absl::flat_hash_map<std::string, u32> outlines;
  for (u32 i = 0; i < names_.size(); ++i) {
    const auto [known, is_new] = outlines.try_emplace(logs::outline_of(names_[i]), i);
    if (!is_new && !known->first.empty() && (!has_order_ || i >= declared()))
      pairs.emplace_back(known->second, i);
  }
  return pairs;
}

std::string SymbolTable::doubt_of_spelling() const {
  const auto pairs = lookalikes();
  const auto is_others = [&](u32 number) { return number >= declared() || is_shared_[number]; };
  const auto first_has = [&](const auto& pair) { return pair.second < declared(); };
  const auto other_has = [&](const auto& pair) {
    return is_others(pair.first) && is_others(pair.second);
  };
  // Sides that each tell such spellings apart mean them.
  if (pairs.empty() || declared() == 0 ||
      (std::ranges::any_of(pairs, first_has) && std::ranges::any_of(pairs, other_has)))
    return "";
  return fmt::format(
      "The sides differ, but perhaps only in spelling '{}' and '{}'. If those are one, spell them "
      "alike. If they are two, name the {} that matter in `observations`.",
      printable(names_[pairs[0].first]), printable(names_[pairs[0].second]), kind_);
}

}  // namespace tracegap
