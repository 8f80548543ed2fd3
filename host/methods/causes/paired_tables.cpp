#include "host/methods/causes/paired_tables.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "host/systems/model/model_data.hpp"
#include "host/systems/model/names.hpp"
#include "host/systems/model/symbol_match.hpp"

namespace tracegap::explanation {
namespace {

using Table = ChangedEntry::Table;

/// Scaling a row to sum to 1 moves its entries by less than this share.
bool is_changed(double first, double second) {
  return std::abs(first - second) > 1e-12 * (first + second);
}

const Transition* transition_to(std::span<const Transition> row, u32 next) {
  const auto found = std::ranges::lower_bound(row, next, {}, &Transition::next);
  return found != row.end() && found->next == next ? &*found : nullptr;
}

Dynamics reordered(const Dynamics& own, std::vector<u32> as_first) {
  // A reset's state comes last in both.
  if (as_first.size() < own.states) as_first.push_back(own.states - 1);
  std::vector<u32> as_own(own.states);
  for (u32 state = 0; state < own.states; ++state) as_own[as_first[state]] = state;
  Dynamics result{own.states, own.actions, own.start, {}, own.emissions};
  for (Weighted& entry : result.start) entry.index = as_first[entry.index];
  consolidate(result.start);
  std::vector<Transition> row;
  for (const u32 state : as_own) {
    for (u32 action = 0; action < own.actions; ++action) {
      row.assign(own.from(state, action).begin(), own.from(state, action).end());
      for (Transition& step : row) step.next = as_first[step.next];
      std::ranges::sort(row, {}, &Transition::next);
      result.transitions.add_row(row);
    }
  }
  return result;
}

}  // namespace

std::optional<std::vector<u32>> pair_states(const Model& first, const Model& second) {
  if (first.is_psr() || second.is_psr() || first.states().size() != second.states().size())
    return {};
  std::vector<u32> in_order(first.states().size());
  std::iota(in_order.begin(), in_order.end(), 0);
  if (first.states() == second.states()) return in_order;
  const NameIndex names(names_of(first.states()));
  std::vector<u32> as_first;
  for (const u32 state : in_order) {
    if (const std::optional<u32> found = names.find_exactly(second.states().name(state)))
      as_first.push_back(*found);
  }
  if (as_first.size() == in_order.size()) return as_first;
  const bool are_numbered = first.states().numbered() || second.states().numbered();
  return are_numbered ? std::optional(in_order) : std::nullopt;
}

PairedTables::PairedTables(const Model& first, const Model& second, const AlignedPair& pair,
                           const Matching& matching, const std::vector<u32>& as_first)
    : states_(first.states().numbered() && std::ranges::is_sorted(as_first) ? second.states()
                                                                            : first.states()),
      pair_(pair),
      sides_{&std::get<Dynamics>(pair.systems[0]), &std::get<Dynamics>(pair.systems[1])},
      emissions_differ_(sides_[0]->emissions.size() + sides_[1]->emissions.size()) {
  if (!std::ranges::is_sorted(as_first)) {
    reordered_ = reordered(*sides_[1], as_first);
    sides_[1] = &reordered_;
  }
  std::vector<std::string> notes;
  const MatchedActions actions = match_actions(first, second, matching, notes);
  find_arrivals(0, first, {}, actions.own[0], matching.observe_rewards);
  find_arrivals(1, second, as_first, actions.own[1], matching.observe_rewards);
  find_changes();
}

void PairedTables::find_arrivals(std::size_t side, const Model& model,
                                 const std::vector<u32>& as_first, const std::vector<u32>& actions,
                                 bool with_rewards) {
  const Dynamics& tables = *sides_[side];
  std::vector<u32>& arrivals = arrivals_[side];
  reserve_large(arrivals, states_.size() * tables.actions);
  arrivals.assign(states_.size() * tables.actions, kNone);
  for (u32 state = 0; state < states_.size(); ++state) {
    for (u32 action = 0; action < tables.actions; ++action) {
      for (const Transition& step : tables.from(state, action)) {
        u32& known = arrivals[std::size_t{step.next} * tables.actions + action];
        known = known == kNone || known == step.emission ? step.emission : kSeveral;
      }
    }
  }
  const ModelData& own = model.data();
  // With rewards observed, an emission that nothing uses has no place among the observations.
  if (own.emission_on_arrival.empty() || with_rewards) return;
  for (std::size_t state = 0; state < states_.size(); ++state) {
    for (u32 action = 0; action < tables.actions; ++action) {
      u32& known = arrivals[(as_first.empty() ? state : as_first[state]) * tables.actions + action];
      if (known == kNone)
        known = own.emission_on_arrival[state * own.dynamics.actions + actions[action]];
    }
  }
}

std::span<const Weighted> PairedTables::emission(std::size_t side, u32 index) const {
  return sides_[side]->emissions[index];
}

std::span<const Weighted> PairedTables::emission(std::size_t side, const ModelRow& row) const {
  const Dynamics& tables = *sides_[side];
  return emission(side,
                  row.state == ModelRow::kEvery
                      ? arrivals_[side][std::size_t{row.next} * tables.actions + row.action]
                      : transition_to(tables.from(row.state, row.action), row.next)->emission);
}

bool PairedTables::emissions_differ(u32 first, u32 second) const {
  const auto is_same = [](const Weighted& a, const Weighted& b) {
    return a.index == b.index && !is_changed(a.weight, b.weight);
  };
  return emissions_differ_.get(first, second, [&] {
    return !std::ranges::equal(emission(0, first), emission(1, second), is_same);
  }) != 0;
}

bool PairedTables::goes_by_arrival(u32 next, u32 action) const {
  const std::size_t place = std::size_t{next} * sides_[0]->actions + action;
  return arrivals_[0][place] < kSeveral && arrivals_[1][place] < kSeveral;
}

template <class Visit>
void PairedTables::for_each_change(const ModelRow& row, Visit visit) const {
  const auto if_changed = [&](u64 index, double first, double second) {
    if (is_changed(first, second)) visit(index, first, second);
  };
  if (row.table == Table::kObservation) {
    for_each_of_either(emission(0, row), emission(1, row), if_changed);
  } else if (row.table == Table::kTransition) {
    for_each_next(sides_[0]->from(row.state, row.action), sides_[1]->from(row.state, row.action),
                  [&](u32 next, const Transition& a, const Transition& b) {
                    if_changed(next, a.probability, b.probability);
                  });
  } else if (!pair_.reset_step) {
    for_each_of_either(sides_[0]->start, sides_[1]->start, if_changed);
  } else {
    std::map<u64, std::array<double, 2>> joint;
    for (std::size_t side = 0; side < 2; ++side) {
      for (const Transition& step : sides_[side]->from(sides_[side]->states - 1, 0))
        joint[u64{step.next} << 32 | emission(side, step.emission)[0].index][side] +=
            step.probability;
    }
    for (const auto& [index, chances] : joint) if_changed(index, chances[0], chances[1]);
  }
}

std::size_t PairedTables::count_entries(const ModelRow& row) const {
  std::size_t count = 0;
  for_each_change(row, [&](u64, double, double) { ++count; });
  return count;
}

std::vector<ChangedEntry> PairedTables::entries(const ModelRow& row) const {
  const auto state_named = [&](u64 state) {
    return state == ModelRow::kEvery ? "" : states_.name(state);
  };
  std::vector<ChangedEntry> found;
  double total = 0;
  for_each_change(row, [&](u64 index, double first, double second) {
    ChangedEntry& entry = found.emplace_back(
        ChangedEntry{row.table, row.action == ModelRow::kEvery ? "" : pair_.actions[row.action],
                     state_named(row.state), state_named(row.next), "", first, second,
                     std::abs(first - second)});
    total += entry.share;
    if (row.table == Table::kObservation) {
      entry.observation = pair_.observations[index];
    } else if (row.table == Table::kTransition) {
      entry.next_state = state_named(index);
    } else if (pair_.reset_step) {
      entry.state = state_named(index >> 32);
      entry.observation = pair_.observations[static_cast<u32>(index)];
    } else {
      entry.state = state_named(index);
    }
  });
  for (ChangedEntry& entry : found) entry.share /= total;
  return found;
}

void PairedTables::find_changes() {
  const u32 actions = sides_[0]->actions;
  reserve_large(changed_, arrivals_[0].size() + 1);
  const bool start_differs = count_entries({Table::kStart}) > 0;
  if (start_differs) changed_.push_back({Table::kStart});
  transitions_differ_.assign(sides_[0]->transitions.size(), start_differs);
  for (u32 state = 0; state < states_.size(); ++state) {
    for (u32 action = 0; action < actions; ++action) {
      const std::size_t place = std::size_t{state} * actions + action;
      const ModelRow row{Table::kTransition, state, action};
      transitions_differ_[place] = count_entries(row) > 0;
      if (transitions_differ_[place]) changed_.push_back(row);
      if (goes_by_arrival(state, action) &&
          emissions_differ(arrivals_[0][place], arrivals_[1][place]))
        changed_.push_back({Table::kObservation, ModelRow::kEvery, action, state});
      for_each_next(
          sides_[0]->transitions[place], sides_[1]->transitions[place],
          [&](u32 next, const Transition& a, const Transition& b) {
            if (!goes_by_arrival(next, action) && changed_observations(state, action, a, b))
              changed_.push_back({Table::kObservation, state, action, next});
          });
    }
  }
}

std::optional<ModelRow> PairedTables::changed_transitions(u32 state, u32 action) const {
  if (!transitions_differ_[std::size_t{state} * sides_[0]->actions + action]) return {};
  return is_reset(state) ? ModelRow{Table::kStart} : ModelRow{Table::kTransition, state, action};
}

std::optional<ModelRow> PairedTables::changed_observations(u32 state, u32 action,
                                                           const Transition& first,
                                                           const Transition& second) const {
  if (is_reset(state) || first.probability == 0 || second.probability == 0 ||
      !emissions_differ(first.emission, second.emission))
    return {};
  return ModelRow{Table::kObservation,
                  goes_by_arrival(first.next, action) ? ModelRow::kEvery : state, action,
                  first.next};
}

Dynamics PairedTables::with_others_row(std::size_t side, const ModelRow& row) const {
  const Dynamics& own = *sides_[side];
  const Dynamics& other = *sides_[1 - side];
  Dynamics mixed{own.states,
                 own.actions,
                 row.table == Table::kStart ? other.start : own.start,
                 {},
                 own.emissions};
  const auto added = [&](std::span<const Weighted> chances) {
    mixed.emissions.add_row(chances);
    return static_cast<u32>(mixed.emissions.size() - 1);
  };
  const u32 others_emission = row.table == Table::kObservation ? added(emission(1 - side, row)) : 0;
  // A transition that is taken over shows what this side would show there, if it says.
  const auto emission_for = [&](u32 state, u32 action, const Transition& step) {
    if (is_reset(state)) return added(emission(1 - side, step.emission));
    if (const Transition* known = transition_to(own.from(state, action), step.next))
      return known->emission;
    const u32 on_arrival = arrivals_[side][std::size_t{step.next} * own.actions + action];
    return added(on_arrival < kSeveral ? emission(side, on_arrival)
                                       : emission(1 - side, step.emission));
  };
  for (u32 state = 0; state < own.states; ++state) {
    for (u32 action = 0; action < own.actions; ++action) {
      const bool is_taken = changed_transitions(state, action) == row;
      const bool shows_others = row.table == Table::kObservation && row.action == action &&
                                !is_reset(state) &&
                                (row.state == ModelRow::kEvery || row.state == state);
      for (Transition step : (is_taken ? other : own).from(state, action)) {
        if (is_taken) step.emission = emission_for(state, action, step);
        if (shows_others && step.next == row.next) step.emission = others_emission;
        mixed.transitions.push(step);
      }
      mixed.transitions.end_row();
    }
  }
  return mixed;
}

}  // namespace tracegap::explanation
