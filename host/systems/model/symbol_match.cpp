#include "host/systems/model/symbol_match.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "host/systems/model/names.hpp"
#include "host/systems/model/numbering.hpp"
#include "tracegap/error.hpp"

namespace tracegap {
namespace {

/// The union of two sets of symbols. The first set keeps its indices.
struct Union {
  std::vector<std::string> names;
  std::vector<u32> of_second;
  std::array<std::vector<std::string>, 2> only;
  std::size_t common = 0;
};

Partners partners_by_index(std::size_t first, std::size_t second) {
  Partners partners(second);
  for (u32 i = 0; i < std::min(first, second); ++i) partners[i] = i;
  return partners;
}

Partners partners_by_name(const std::vector<std::string>& first,
                          const std::vector<std::string>& second, std::string_view kind,
                          std::vector<std::string>& notes) {
  const NameIndex in_first(first);
  const NameIndex in_second(second);
  Partners partners(second.size());
  std::vector<std::string> recased;
  for (u32 i = 0; i < second.size(); ++i) {
    const auto partner = in_first.find(second[i]);
    if (!partner || in_second.find(first[*partner]) != i) continue;
    partners[i] = partner;
    if (first[*partner] != second[i]) recased.push_back(second[i]);
  }
  if (!recased.empty()) {
    notes.push_back(fmt::format("These {} were matched though their letter case differs: {}.", kind,
                                list_names(recased)));
  }
  return partners;
}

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

/// `known` partners take the place of those by name.
Union unite(const Symbols& first, const Symbols& second, Match match,
            const std::optional<Partners>& known, std::string_view kind,
            std::vector<std::string>& notes) {
  Union united{.names = names_of(first), .of_second = {}, .only = {}};
  const std::vector<std::string> second_names = names_of(second);
  Partners partners = partners_by_index(first.size(), second.size());
  if (match == Match::kNames && known) {
    partners = *known;
  } else if (match == Match::kNames) {
    Partners by_name = partners_by_name(united.names, second_names, kind, notes);
    const bool all_named = std::count(by_name.begin(), by_name.end(), std::nullopt) == 0;
    if (first.numbered() != second.numbered() && first.size() == second.size() && !all_named) {
      notes.push_back(fmt::format("One model only numbers its {}, so they match by index.", kind));
    } else {
      partners = std::move(by_name);
    }
  }

  std::vector<bool> matched(first.size());
  for (u32 i = 0; i < partners.size(); ++i) {
    if (const auto partner = partners[i]) {
      matched[*partner] = true;
      ++united.common;
      if (first.numbered() && !known) united.names[*partner] = second_names[i];
    } else {
      united.names.push_back(second_names[i]);
      united.only[1].push_back(second_names[i]);
    }
    united.of_second.push_back(partners[i].value_or(static_cast<u32>(united.names.size() - 1)));
  }
  for (u32 i = 0; i < first.size(); ++i) {
    if (!matched[i]) united.only[0].push_back(united.names[i]);
  }
  // Matching by index can give two symbols one name.
  NameIndex taken;
  for (std::string& name : united.names) {
    while (!taken.add(name)) name += '\'';
  }
  return united;
}

std::string describe_unshared(const Union& united, const Model& first, const Model& second) {
  return fmt::format("Only {} has: {}. Only {} has: {}.", first.name(), list_names(united.only[0]),
                     second.name(), list_names(united.only[1]));
}

void pool_the_rest(MatchedObservations& matched, const Symbols& first, const Symbols& second,
                   const std::vector<std::string>& kept) {
  const NameIndex shared_names(matched.names);
  const NameIndex first_names(names_of(first));
  const NameIndex second_names(names_of(second));
  std::vector<bool> is_kept(matched.names.size());
  for (const std::string& name : kept) {
    if (const auto shared = shared_names.find(name)) {
      is_kept[*shared] = true;
    } else if (const auto in_first = first_names.find(name)) {
      is_kept[matched.shared[0][*in_first]] = true;
    } else if (const auto own = second_names.find(name)) {
      is_kept[matched.shared[1][*own]] = true;
    } else {
      throw Error(
          fmt::format("`observations` names '{}', which neither model has. Choose from: {}.", name,
                      list_names(matched.names)));
    }
  }
  const auto pool = static_cast<u32>(std::count(is_kept.begin(), is_kept.end(), true));
  std::vector<u32> renumbered(is_kept.size(), pool);
  std::vector<std::string> names;
  for (std::size_t i = 0; i < is_kept.size(); ++i) {
    if (!is_kept[i]) continue;
    renumbered[i] = static_cast<u32>(names.size());
    names.push_back(matched.names[i]);
  }
  if (pool < is_kept.size()) names.emplace_back("(any other)");
  matched.names = std::move(names);
  for (std::vector<u32>& indices : matched.shared) {
    for (u32& index : indices) index = renumbered[index];
  }
}

}  // namespace

MatchedActions match_actions(const Model& first, const Model& second, const Matching& matching,
                             std::vector<std::string>& notes) {
  const Union united =
      unite(first.actions(), second.actions(), matching.match,
            partners_by_key(first.data().action_keys, second.data().action_keys), "actions", notes);
  if (united.common < united.names.size()) {
    const std::string unshared = describe_unshared(united, first, second);
    if (united.common == 0) {
      throw Error(fmt::format(
          "the models have no action in common. {} Use `match=index` to pair them by position.",
          unshared));
    }
    if (!matching.common_actions) {
      throw Error(fmt::format(
          "the models have different actions. {} Use `common_actions` to test with the shared "
          "ones{}.",
          unshared,
          matching.match == Match::kNames ? ", or `match=index` to pair them by position" : ""));
    }
    notes.push_back("Only the shared actions are used. " + unshared);
  }

  Partners in_second(first.actions().size());
  for (u32 i = 0; i < united.of_second.size(); ++i) {
    if (united.of_second[i] < in_second.size()) in_second[united.of_second[i]] = i;
  }
  MatchedActions matched;
  for (u32 i = 0; i < in_second.size(); ++i) {
    if (const auto partner = in_second[i]) {
      matched.names.push_back(united.names[i]);
      matched.own[0].push_back(i);
      matched.own[1].push_back(*partner);
    }
  }
  return matched;
}

MatchedObservations match_observations(const Model& first, const Model& second,
                                       const Matching& matching, std::vector<std::string>& notes) {
  require_chosen_labels(first.data(), second.data());
  std::optional<Partners> known =
      partners_by_key(first.data().observation_keys, second.data().observation_keys);
  if (first.data().numbering && second.data().numbering && matching.match == Match::kNames) {
    std::vector<std::string> repeated_notes;
    known = partners_of_numbered(first.data(), second.data(),
                                 match_actions(first, second, matching, repeated_notes),
                                 matching.observe_rewards, notes);
  }
  Union united = unite(first.observations(), second.observations(), matching.match, known,
                       "observations", notes);
  if (united.common == 0) {
    throw Error(fmt::format(
        "the models have no observation in common. {} Use `match=index` to pair them by position.",
        describe_unshared(united, first, second)));
  }
  if (united.common < united.names.size()) {
    notes.push_back("Some observations belong to one model alone. " +
                    describe_unshared(united, first, second));
  }
  MatchedObservations matched{
      std::move(united.names),
      {std::vector<u32>(first.observations().size()), std::move(united.of_second)}};
  std::iota(matched.shared[0].begin(), matched.shared[0].end(), 0);
  if (!matching.observations.empty()) {
    pool_the_rest(matched, first.observations(), second.observations(), matching.observations);
  }
  return matched;
}

}  // namespace tracegap
