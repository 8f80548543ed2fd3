#include "host/systems/model/symbol_match.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "host/core/checks.hpp"
#include "host/systems/description.hpp"
#include "host/systems/model/numbering.hpp"
#include "host/systems/model/symbol_table.hpp"

namespace tracegap {
namespace {

/// The union of two lists of symbols. The first keeps its indices.
struct Union : MatchedObservations {
  /// Says which symbols only one side has. Empty if there are none.
  std::string unshared{};
};

/// Nothing unless the two models have the same variables, with the same values.
std::optional<Partners> partners_by_key(const std::vector<std::string>& first,
                                        const std::vector<std::string>& second) {
  if (first.empty() || first.size() != second.size()) return std::nullopt;
  const NameIndex in_first(first);
  Partners partners;
  for (const std::string& key : second) partners.push_back(in_first.find_exactly(key));
  if (std::count(partners.begin(), partners.end(), std::nullopt) > 0) return std::nullopt;
  return partners;
}

Partners partners_of(const Symbols& first, const Symbols& second, Match match,
                     const std::optional<Partners>& known, std::string_view kind,
                     std::vector<std::string>& notes) {
  SymbolTable table(kind);
  table.declare(names_of(first), true);
  Partners partners = match == Match::kIndex ? Partners(second.size())
                      : known                ? *known
                                             : table.find_each(names_of(second));
  const bool only_numbers = match == Match::kNames && !known && first.size() == second.size() &&
                            first.numbered() != second.numbered() &&
                            std::count(partners.begin(), partners.end(), std::nullopt) > 0;
  if (only_numbers) table.note_match_by_index();
  if (only_numbers || match == Match::kIndex) {
    for (u32 i = 0; i < std::min(first.size(), second.size()); ++i) partners[i] = i;
  }
  if (std::count(partners.begin(), partners.end(), std::nullopt) == std::ssize(partners))
    table.refuse(names_of(second));
  table.add_notes(notes);
  return partners;
}

/// `known` partners take the place of those by name.
Union unite(const std::array<std::string, 2>& owners, const Symbols& first, const Symbols& second,
            Match match, const std::optional<Partners>& known, std::string_view kind,
            std::vector<std::string>& notes) {
  const Partners partners = partners_of(first, second, match, known, kind, notes);
  Union united{{names_of(first), {std::vector<u32>(first.size()), {}}}};
  std::vector<std::string>& names = united.names;
  std::iota(united.shared[0].begin(), united.shared[0].end(), 0);
  std::vector<bool> is_matched(first.size());
  for (u32 i = 0; i < partners.size(); ++i) {
    united.shared[1].push_back(partners[i].value_or(static_cast<u32>(names.size())));
    if (const auto partner = partners[i]) {
      is_matched[*partner] = true;
      if (first.numbered() && !known) names[*partner] = second.name(i);
    } else {
      names.push_back(second.name(i));
    }
  }
  std::array<std::vector<std::string>, 2> only;
  // Matching by index can give two symbols one name.
  NameIndex taken;
  for (u32 i = 0; i < names.size(); ++i) {
    if (i >= first.size() || !is_matched[i]) only[i < first.size() ? 0 : 1].push_back(names[i]);
    while (!taken.add(names[i])) names[i] += '\'';
  }
  if (!only[0].empty() || !only[1].empty()) {
    united.unshared = fmt::format("Only {} has: {}. Only {} has: {}.", owners[0],
                                  list_names(only[0]), owners[1], list_names(only[1]));
  }
  return united;
}

/// A kept observation may go by its shared name, or by either model's own.
void pool_the_rest(MatchedObservations& matched, const Symbols& first, const Symbols& second,
                   std::vector<std::string> kept) {
  const NameIndex shared(matched.names);
  const std::array own{NameIndex(names_of(first)), NameIndex(names_of(second))};
  for (std::string& name : kept) {
    std::optional<u32> number = shared.find(name);
    for (u32 side = 0; side < 2 && !number; ++side) {
      if (const auto index = own[side].find(name)) number = matched.shared[side][*index];
    }
    if (!number) {
      throw Error(
          fmt::format("`observations` names '{}', which neither model has. Choose from: {}.", name,
                      list_names(matched.names)));
    }
    name = matched.names[*number];
  }
  SymbolTable all("observations");
  all.declare(matched.names, true);
  all.keep_only(kept);
  // The kept ones come first, in their order.
  SymbolTable used("observations");
  for (u32 i = 0; i < all.declared(); ++i) {
    if (all.pooled(i) == i) used.number_of(all.name(i));
  }
  for (std::vector<u32>& numbers : matched.shared) {
    for (u32& number : numbers) number = used.number_of(all.name(all.pooled(number)));
  }
  matched.names = used.names();
}

}  // namespace

MatchedActions match_actions(const AnySystem& first, const AnySystem& second,
                             const Matching& matching, std::vector<std::string>& notes) {
  const auto keys_of = [](const AnySystem& system) {
    return system.can(&Abilities::tables) ? system.model()->data().action_keys
                                          : std::vector<std::string>();
  };
  const Union united = unite({first.name(), second.name()}, description_of(first).actions,
                             description_of(second).actions, matching.match,
                             partners_by_key(keys_of(first), keys_of(second)), "actions", notes);
  if (!united.unshared.empty()) {
    require(
        matching.common_actions,
        fmt::format(
            "the two sides have different actions. {} Use `common_actions` to test "
            "with the shared ones{}.",
            united.unshared,
            matching.match == Match::kNames ? ", or `match=index` to pair them by position" : ""));
    notes.push_back("Only the shared actions are used. " + united.unshared);
  }
  Partners in_second(united.names.size());
  for (u32 i = 0; i < united.shared[1].size(); ++i) in_second[united.shared[1][i]] = i;
  MatchedActions matched;
  for (const u32 own : united.shared[0]) {
    if (const auto partner = in_second[own]) {
      matched.names.push_back(united.names[own]);
      matched.own[0].push_back(own);
      matched.own[1].push_back(*partner);
    }
  }
  return matched;
}

MatchedObservations match_observations(const Model& first, const Model& second,
                                       const Matching& matching, std::vector<std::string>& notes) {
  refuse_choice_of_fields(matching, "needs two simulators");
  require_chosen_labels(first.data(), second.data());
  std::optional<Partners> known =
      partners_by_key(first.data().observation_keys, second.data().observation_keys);
  if (first.data().numbering && second.data().numbering && matching.match == Match::kNames) {
    std::vector<std::string> repeated_notes;
    known = partners_of_numbered(first.data(), second.data(),
                                 match_actions(first, second, matching, repeated_notes),
                                 matching.observe_rewards, notes);
  }
  Union united = unite({first.name(), second.name()}, first.observations(), second.observations(),
                       matching.match, known, "observations", notes);
  if (!united.unshared.empty())
    notes.push_back("Some observations belong to one model alone. " + united.unshared);
  if (!matching.observations.empty())
    pool_the_rest(united, first.observations(), second.observations(), matching.observations);
  return {std::move(united.names), std::move(united.shared)};
}

}  // namespace tracegap
