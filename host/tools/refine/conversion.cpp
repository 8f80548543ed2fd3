#include "host/tools/refine/conversion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "host/systems/model/builder.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::refining {
namespace {

/// By state: what the model shows if it starts there. One that is no start shows as the first does.
std::vector<std::vector<Weighted>> shown_at_reset(const ModelData& model) {
  std::vector<std::vector<Weighted>> shown(model.dynamics.states);
  for (const auto& [observation, probability, states] : model.openings) {
    for (const auto& [state, weight] : states)
      shown[state].push_back({observation, probability * weight});
  }
  const std::vector<u32> outputs = state_outputs(model);
  for (u32 state = 0; state < shown.size() && !model.openings.empty(); ++state) {
    if (shown[state].empty())
      shown[state] = {{outputs.empty() ? model.openings[0].observation : outputs[state], 1}};
    normalise(shown[state]);
  }
  return shown;
}

Emission emission_of(const ModelData& model, const OutcomeTable& vocabulary) {
  if (vocabulary.has_rewards()) return Emission::kJoint;
  if (model.dynamics.states == 0) return Emission::kByArrival;
  if (model.emission_on_arrival.empty()) return Emission::kJoint;
  return state_outputs(model).empty() ? Emission::kByArrival : Emission::kByState;
}

Symbols states_of(const Tables& tables, const Symbols& given) {
  if (given.numbered()) return Symbols(tables.states());
  std::vector<std::string> names = names_of(given);
  NameIndex taken(names);
  while (names.size() < tables.states()) {
    const std::string& origin = given.name(tables.origins[names.size()]);
    int copy = 2;
    while (!taken.add(fmt::format("{}-{}", origin, copy))) ++copy;
    names.push_back(fmt::format("{}-{}", origin, copy));
  }
  return Symbols(std::move(names));
}

/// A model holds rewards only for the transitions that it allows. A new one pays as others do that
/// arrive there, if that is what rewards go by, and otherwise as the likeliest of its row.
class NewRewards {
 public:
  explicit NewRewards(const Dynamics& dynamics) : dynamics_(dynamics) {
    bool go_by_row = true;
    bool go_by_next = true;
    std::map<u32, u32> by_next;
    const auto agrees = [](auto& known, auto key, u32 reward) {
      return known.try_emplace(key, reward).first->second == reward;
    };
    for (std::size_t row = 0; row < dynamics.transitions.size(); ++row) {
      for (const auto& [next, emission, reward, probability] : dynamics.transitions[row]) {
        go_by_arrival_ &= agrees(by_arrival_, std::pair{next, row % dynamics.actions}, reward);
        go_by_next &= agrees(by_next, next, reward);
        go_by_row &= reward == dynamics.transitions[row][0].reward;
      }
    }
    // Where transitions are certain, both readings may fit.
    go_by_arrival_ &= !go_by_row || go_by_next;
  }

  /// A row of the model's rewards.
  [[nodiscard]] u32 of(u32 state, u32 action, u32 next) const {
    if (dynamics_.states == 0) return 0;
    const std::span<const Transition> row = dynamics_.from(state, action);
    if (const auto own = std::ranges::find(row, next, &Transition::next); own != row.end())
      return own->reward;
    const auto arrival = by_arrival_.find({next, action});
    if (go_by_arrival_ && arrival != by_arrival_.end()) return arrival->second;
    return std::ranges::max(row, {}, &Transition::probability).reward;
  }

 private:
  const Dynamics& dynamics_;
  std::map<std::pair<u32, u32>, u32> by_arrival_;
  bool go_by_arrival_ = true;
};

/// A row's symbols, by next state. A row of emissions has them all under `kNone`.
std::map<u32, std::vector<Weighted>> by_next_state(const FittedRow& row) {
  std::map<u32, std::vector<Weighted>> symbols;
  for (const Entry& entry : row.entries)
    symbols[entry.next].push_back({entry.symbol, entry.probability});
  return symbols;
}

/// Returns what the weights summed to.
double normalised(std::vector<Weighted>& entries) {
  double sum = 0;
  for (const Weighted& entry : entries) sum += entry.weight;
  normalise(entries);
  return sum;
}

/// Where rewards are observed, each outcome has its own.
ModelData with_observed_rewards(const Tables& tables, const ModelData& given,
                                const OutcomeTable& vocabulary) {
  ModelBuilder builder(given.name, states_of(tables, given.states), given.actions,
                       vocabulary.observations());
  for (u32 state = 0; state < tables.states(); ++state) {
    for (u32 action = 0; action < tables.actions; ++action) {
      std::vector<Outcome> outcomes;
      for (const Entry& entry : tables.rows[tables.transition_row(state, action)].entries) {
        const auto& [observation, reward] = vocabulary[entry.symbol];
        outcomes.push_back({entry.next, observation, reward, entry.probability});
      }
      builder.add_row(std::move(outcomes));
    }
  }
  ModelData model = std::move(builder).finish(given.dynamics.start);
  model.openings = given.openings;
  model.discount = given.discount;
  model.action_keys = given.action_keys;
  model.observation_keys = given.observation_keys;
  return model;
}

ModelData with_given_rewards(const Tables& tables, const ModelData& given,
                             const OutcomeTable& vocabulary) {
  ModelData model = given;
  model.states = states_of(tables, given.states);
  model.observations = vocabulary.observations();
  if (model.rewards.size() == 0) model.rewards.add_row(std::array{Weighted{kAnyObservation, 0}});
  Dynamics& dynamics = model.dynamics;
  dynamics = {tables.states(), tables.actions, given.dynamics.start, {}, {}};
  RowPool emissions;
  model.emission_on_arrival.clear();
  const bool is_joint = tables.emission == Emission::kJoint;
  for (u32 next = 0; next < tables.states() && !is_joint; ++next) {
    for (u32 action = 0; action < tables.actions; ++action) {
      const FittedRow& row = tables.rows[tables.emission_row(next, action)];
      const std::size_t own = std::size_t{tables.origins[next]} * tables.actions + action;
      model.emission_on_arrival.push_back(
          emissions.intern(row.is_free || tables.emission == Emission::kByState
                               ? by_next_state(row)[kNone]
                               : given.dynamics.emissions[given.emission_on_arrival[own]]));
    }
  }
  const NewRewards rewards(given.dynamics);
  for (u32 state = 0; state < tables.states(); ++state) {
    for (u32 action = 0; action < tables.actions; ++action) {
      const u32 origin = tables.origins[state];
      const auto add = [&](u32 next, std::span<const Weighted> shown, u32 reward,
                           double probability) {
        const std::size_t arrival = std::size_t{next} * tables.actions + action;
        dynamics.transitions.push(
            {next, is_joint ? emissions.intern(shown) : model.emission_on_arrival[arrival], reward,
             probability});
      };
      if (const FittedRow& row = tables.rows[tables.transition_row(state, action)]; row.is_free) {
        for (auto& [next, shown] : by_next_state(row))
          add(next, shown, rewards.of(origin, action, tables.origins[next]), normalised(shown));
      } else {
        for (const Transition& kept : given.dynamics.from(origin, action))
          add(kept.next, given.dynamics.emissions[kept.emission], kept.reward, kept.probability);
      }
      dynamics.transitions.end_row();
    }
  }
  dynamics.emissions = emissions.rows();
  return model;
}

void set_start(const Tables& tables, const ModelData& given, const OutcomeTable& vocabulary,
               ModelData& model) {
  // What the system does not show at reset, the model goes on showing as it did.
  const auto unobserved = shown_at_reset(given);
  bool has_changed = tables.rows[0].is_free;
  std::vector<Weighted> start;
  std::map<u32, std::vector<Weighted>> by_observation;
  for (auto& [state, shown] : by_next_state(tables.rows[0])) {
    const double chance = start.emplace_back(state, normalised(shown)).weight;
    if (!tables.is_joint(tables.reset())) {
      const FittedRow& emitted = tables.rows[tables.emission_row(state, tables.reset())];
      has_changed = has_changed || emitted.is_free;
      shown = by_next_state(emitted)[kNone];
    }
    if (tables.shows_at_reset) {
      for (const auto& [symbol, weight] : shown)
        by_observation[vocabulary[symbol].observation].push_back({state, chance * weight});
    } else if (!given.openings.empty()) {
      for (const auto& [observation, weight] : unobserved[tables.origins[state]])
        by_observation[observation].push_back({state, chance * weight});
    }
  }
  if (!has_changed) return;
  model.dynamics.start = std::move(start);
  model.openings.clear();
  for (auto& [observation, states] : by_observation)
    model.openings.push_back({observation, normalised(states), std::move(states)});
}

}  // namespace

Tables tables_of(const ModelData& model, bool shows_at_reset, OutcomeTable& vocabulary) {
  const Dynamics& dynamics = model.dynamics;
  Tables tables{static_cast<u32>(model.actions.size()), vocabulary.symbols(),
                emission_of(model, vocabulary), shows_at_reset};
  if (dynamics.states == 0) return tables;
  tables.rows.resize(tables.row_at(dynamics.states, 0));
  const bool is_joint = tables.emission == Emission::kJoint;
  const auto at_reset = shown_at_reset(model);
  for (const auto& [state, weight] : dynamics.start) {
    std::vector<Entry>& entries = tables.rows[0].entries;
    if (!shows_at_reset || !is_joint) {
      entries.push_back({state, shows_at_reset ? kNone : 0, weight});
      continue;
    }
    for (const auto& [observation, chance] : at_reset[state])
      entries.push_back({state, vocabulary.symbol_for(observation, 0), weight * chance});
  }
  for (u32 state = 0; state < dynamics.states; ++state) {
    tables.origins.push_back(state);
    for (u32 action = 0; action < dynamics.actions; ++action) {
      std::vector<Entry>& entries = tables.rows[tables.row_at(state, action)].entries;
      for (const Transition& move : dynamics.from(state, action)) {
        if (!is_joint) {
          entries.push_back({move.next, kNone, move.probability});
          continue;
        }
        for (const auto& [seen, chance] : dynamics.emissions[move.emission]) {
          const u32 symbol = vocabulary.symbol_for(seen, model.reward(move, seen));
          entries.push_back({move.next, symbol, move.probability * chance});
        }
      }
    }
    for (u32 action = 0; tables.actions + action < tables.rows_per_state(); ++action) {
      const std::size_t arrival = std::size_t{state} * dynamics.actions + action;
      const bool is_own = tables.emission == Emission::kByState || action == tables.reset();
      for (const auto& [seen, chance] :
           is_own ? at_reset[state] : dynamics.emissions[model.emission_on_arrival[arrival]])
        tables.rows[tables.emission_row(state, action)].entries.push_back({kNone, seen, chance});
    }
  }
  for (FittedRow& row : tables.rows) row.normalise();
  tables.symbols = vocabulary.symbols();
  return tables;
}

Model model_of(const Tables& tables, const ModelData& given, const OutcomeTable& vocabulary) {
  ModelData model = vocabulary.has_rewards() ? with_observed_rewards(tables, given, vocabulary)
                                             : with_given_rewards(tables, given, vocabulary);
  set_start(tables, given, vocabulary, model);
  model.name += ", refined";
  model.notes.clear();
  model.lost_digits = 0;
  // Its states may no longer show one observation each.
  model.numbering.reset();
  if (!vocabulary.added().empty()) model.observation_keys.clear();
  return Model(std::make_shared<ModelData>(std::move(model)));
}

std::vector<Refinement::Change> largest_changes(const Tables& tables, const Tables& given,
                                                const Model& model,
                                                const OutcomeTable& vocabulary) {
  constexpr std::size_t kListed = 10;
  std::vector<Refinement::Change> changes;
  const auto record = [&](u32 row, const Entry& outcome, double before, double after) {
    const auto place = std::ranges::find_if(changes, [&](const Refinement::Change& other) {
      return std::abs(other.after - other.before) < std::abs(after - before);
    });
    if (after == before || place - changes.begin() == kListed) return;
    Refinement::Change& change = *changes.insert(place, {"", "", "", "", before, after});
    if (row > 0) {
      change.state = model.states().name(tables.state_of(row));
      const u32 action = tables.slot_of(row) - (tables.holds_emissions(row) ? tables.actions : 0);
      const bool is_any = tables.holds_emissions(row) && tables.emission == Emission::kByState;
      if (!is_any && action < tables.actions) change.action = model.actions().name(action);
    }
    if (outcome.next != kNone) change.next = model.states().name(outcome.next);
    if (outcome.symbol != kNone && (row > 0 || tables.shows_at_reset)) {
      const auto& [observation, reward] = vocabulary[outcome.symbol];
      change.observation = model.observations().name(observation);
      if (vocabulary.has_rewards() && row > 0)
        change.observation += fmt::format(" (reward {:g})", reward);
    }
    if (changes.size() > kListed) changes.pop_back();
  };
  for (u32 row = 0; row < tables.rows.size() && !given.rows.empty(); ++row) {
    const FittedRow& now = tables.rows[row];
    const FittedRow& was = given.rows[tables.origin_of(row)];
    for (const Entry& entry : was.entries)
      record(row, entry, entry.probability, now.probability_of(entry));
    for (const Entry& entry : now.entries) {
      if (was.probability_of(entry) == 0) record(row, entry, 0, entry.probability);
    }
  }
  return changes;
}

}  // namespace tracegap::refining
