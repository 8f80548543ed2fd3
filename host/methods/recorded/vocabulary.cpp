#include "host/methods/recorded/vocabulary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "host/core/checks.hpp"
#include "host/core/plain_text.hpp"
#include "host/core/text.hpp"
#include "host/systems/logs/spelling.hpp"

namespace tracegap::recorded {

u32 Vocabulary::number_of(std::string_view name) {
  const u32 number = keys_.intern(logs::matching_key(name));
  if (number == names_.size()) names_.emplace_back(name);
  return number;
}

std::vector<u32> Vocabulary::declare(const std::vector<std::string>& names, bool has_order) {
  std::vector<u32> numbers;
  for (const std::string& name : names) {
    numbers.push_back(number_of(name));
    if (numbers.back() < declared_) continue;
    declared_names_.add(logs::matching_key(name));
    ++declared_;
  }
  has_order_ = has_order;
  return numbers;
}

void Vocabulary::settle_on(const Symbols& logged, Match match, std::vector<std::string>& notes) {
  const std::vector<std::string> names = names_of(logged);
  if (declared_ == 0 || names.empty()) return;
  const bool are_positions = has_order_ && std::ranges::all_of(names, [&](const std::string& name) {
                               return to_count(name).value_or(~u64{0}) < declared_;
                             });
  const bool any_is_known = std::ranges::any_of(names, [&](const std::string& name) {
    return declared_names_.find(logs::matching_key(name)).has_value();
  });
  by_position_ = are_positions && (match == Match::kIndex || !any_is_known);
  if (by_position_ && match != Match::kIndex)
    notes.push_back(fmt::format("The log only numbers its {}, so they match by index.", kind_));
  require(by_position_ || any_is_known,
          fmt::format("the two sides have no {} in common. One has: {}. The log has: {}. Rename "
                      "them, or choose other `columns`.",
                      kind_, list_names(names_), list_names(names)));
}

void Vocabulary::keep_only(const std::vector<std::string>& kept) {
  for (const std::string& name : kept) {
    const std::optional<u32> known = declared_names_.find(logs::matching_key(name));
    kept_.push_back(known ? *known : number_of(name));
  }
  if (!kept.empty()) any_other_ = number_of("(any other)");
}

u32 Vocabulary::pooled(u32 number) const {
  return kept_.empty() || std::ranges::count(kept_, number) > 0 ? number : any_other_;
}

std::vector<u32> Vocabulary::translate(const Symbols& logged) {
  const std::vector<std::string> names = names_of(logged);
  const NameIndex own = declared_ == 0 ? NameIndex() : NameIndex(names);
  std::vector<u32> numbers;
  numbers.reserve(names.size());
  for (const std::string& name : names) {
    const u64 none = declared_;
    u64 known = by_position_ ? to_count(name).value_or(none) : none;
    if (!by_position_ && declared_ > 0) {
      const std::string key = logs::matching_key(name);
      known = declared_names_.find(key).value_or(none);
      if (known < none && keys_[static_cast<u32>(known)] != key) {
        // Two logs that both have "The" and "the" mean two things by them.
        if (!has_order_ && own.find_exactly(names_[known])) known = none;
        if (known < none) recased_.insert(name);
      }
    }
    numbers.push_back(pooled(known < none ? static_cast<u32>(known) : number_of(name)));
  }
  return numbers;
}

void Vocabulary::add_notes(std::vector<std::string>& notes) const {
  // Among the tokens of a text, such pairs are the rule.
  constexpr std::size_t kMostNamesToCheck = 500;
  std::map<std::string, std::string_view> outlines;
  for (std::size_t i = 0; i < names_.size() && names_.size() <= kMostNamesToCheck; ++i) {
    const auto [known, is_new] = outlines.try_emplace(logs::outline_of(names_[i]), names_[i]);
    if (is_new || known->first.empty() || (has_order_ && i < declared_)) continue;
    notes.push_back(fmt::format("'{}' and '{}' count as two {}. If they are one, spell them alike.",
                                printable(known->second), printable(names_[i]), kind_));
    break;
  }
  if (recased_.empty()) return;
  notes.push_back(fmt::format("These {} were matched though their letter case differs: {}.", kind_,
                              list_names(std::vector(recased_.begin(), recased_.end()))));
}

}  // namespace tracegap::recorded
