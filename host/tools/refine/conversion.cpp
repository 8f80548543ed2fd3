#include "host/tools/refine/conversion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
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

Emission emission_of(const ModelData& model, const Vocabulary& vocabulary) {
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

/// A model holds rewards only for the transitions that it allows, so a new one has to borrow.
class RewardLender {
 public:
  explicit RewardLender(const Dynamics& dynamics) : dynamics_(dynamics) {
    bool go_by_row = true;
    for (std::size_t row = 0; row < dynamics.transitions.size(); ++row) {
      const std::span<const Transition> transitions = dynamics.transitions[row];
      for (const Transition& transition : transitions) {
        const auto known =
            on_arrival_.try_emplace({transition.next, row % dynamics.actions}, transition.reward);
        go_by_arrival_ = go_by_arrival_ && known.first->second == transition.reward;
        go_by_row = go_by_row && transition.reward == transitions[0].reward;
      }
    }
    go_by_arrival_ = go_by_arrival_ && (!go_by_row || !has_rewards_by_state());
  }

  /// A row of the model's rewards.
  [[nodiscard]] u32 reward_of(u32 state, u32 action, u32 next) const {
    if (dynamics_.states == 0) return 0;
    const std::span<const Transition> row = dynamics_.from(state, action);
    if (const auto own = std::ranges::find(row, next, &Transition::next); own != row.end())
      return own->reward;
    const auto arrival = on_arrival_.find({next, action});
    if (go_by_arrival_ && arrival != on_arrival_.end()) return arrival->second;
    return std::ranges::max(row, {}, &Transition::probability).reward;
  }

 private:
  /// Where transitions are certain, both readings may fit. This tells them apart.
  [[nodiscard]] bool has_rewards_by_state() const {
    std::map<u32, u32> by_next;
    return std::ranges::any_of(on_arrival_, [&](const auto& arrival) {
      return by_next.try_emplace(arrival.first.first, arrival.second).first->second !=
             arrival.second;
    });
  }

  const Dynamics& dynamics_;
  std::map<std::pair<u32, u32>, u32> on_arrival_;
  bool go_by_arrival_ = true;
};

/// Each outcome of a row, by next state and then symbol, with its emission drawn.
std::map<u32, std::vector<Weighted>> by_next_state(const Tables& tables, u32 state, u32 action) {
  std::map<u32, std::vector<Weighted>> outcomes;
  for (const Entry& entry : tables.rows[tables.transition_row(state, action)].entries) {
    if (entry.symbol != kNone) {
      outcomes[entry.next].push_back({entry.symbol, entry.probability});
      continue;
    }
    for (const Entry& shown : tables.rows[tables.emission_row(entry.next, action)].entries)
      outcomes[entry.next].push_back({shown.symbol, entry.probability * shown.probability});
  }
  for (auto& [next, symbols] : outcomes) consolidate(symbols);
  return outcomes;
}

double sum_of(const std::vector<Weighted>& entries) {
  double sum = 0;
  for (const Weighted& entry : entries) sum += entry.weight;
  return sum;
}

/// Where rewards are observed, each outcome has its own.
ModelData with_observed_rewards(const Tables& tables, const ModelData& given,
                                const Vocabulary& vocabulary) {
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
                             const Vocabulary& vocabulary) {
  ModelData model = given;
  model.states = states_of(tables, given.states);
  model.observations = vocabulary.observations();
  if (model.rewards.size() == 0) model.rewards.add_row(std::array{Weighted{kAnyObservation, 0}});
  Dynamics& dynamics = model.dynamics;
  dynamics = {tables.states(), tables.actions, given.dynamics.start, {}, {}};
  RowPool emissions;
  const auto kept = [&](u32 emission) {
    return emissions.intern(given.dynamics.emissions[emission]);
  };
  model.emission_on_arrival.clear();
  for (u32 next = 0; tables.emission != Emission::kJoint && next < tables.states(); ++next) {
    for (u32 action = 0; action < tables.actions; ++action) {
      const Row& row = tables.rows[tables.emission_row(next, action)];
      std::vector<Weighted> shown;
      shown.reserve(row.entries.size());
      for (const Entry& entry : row.entries) shown.push_back({entry.symbol, entry.probability});
      consolidate(shown);
      const std::size_t own = std::size_t{tables.origins[next]} * tables.actions + action;
      model.emission_on_arrival.push_back(row.is_free || tables.emission == Emission::kByState
                                              ? emissions.intern(shown)
                                              : kept(given.emission_on_arrival[own]));
    }
  }

  const RewardLender lender(given.dynamics);
  for (u32 state = 0; state < tables.states(); ++state) {
    for (u32 action = 0; action < tables.actions; ++action) {
      const u32 origin = tables.origins[state];
      const auto on_arrival = [&](u32 next) {
        return model.emission_on_arrival[std::size_t{next} * tables.actions + action];
      };
      const Row& row = tables.rows[tables.transition_row(state, action)];
      const bool is_joint = tables.is_joint(action);
      if (!row.is_free) {
        for (Transition transition : given.dynamics.from(origin, action)) {
          transition.emission = is_joint ? kept(transition.emission) : on_arrival(transition.next);
          dynamics.transitions.push(transition);
        }
      } else {
        for (auto& [next, shown] : by_next_state(tables, state, action)) {
          const double probability =
              is_joint ? sum_of(shown) : row.probability_of({next, kNone, 0});
          normalise(shown);
          dynamics.transitions.push({next, is_joint ? emissions.intern(shown) : on_arrival(next),
                                     lender.reward_of(origin, action, tables.origins[next]),
                                     probability});
        }
      }
      dynamics.transitions.end_row();
    }
  }
  dynamics.emissions = emissions.rows();
  return model;
}

void set_start(const Tables& tables, const ModelData& given, const Vocabulary& vocabulary,
               ModelData& model) {
  const bool emits = !tables.is_joint(tables.reset());
  const bool has_changed =
      tables.rows[0].is_free ||
      std::ranges::any_of(tables.rows[0].entries, [&](const Entry& entry) {
        return emits && tables.rows[tables.emission_row(entry.next, tables.reset())].is_free;
      });
  if (!has_changed) return;
  // What the system does not show at reset, the model goes on showing as it did.
  const auto unobserved = shown_at_reset(given);
  std::map<u32, std::vector<Weighted>> by_observation;
  model.dynamics.start.clear();
  for (const auto& [state, symbols] : by_next_state(tables, 0, tables.reset())) {
    const double chance = sum_of(symbols);
    model.dynamics.start.push_back({state, chance});
    if (tables.shows_at_reset) {
      for (const auto& [symbol, weight] : symbols)
        by_observation[vocabulary[symbol].observation].push_back({state, weight});
    } else if (!given.openings.empty()) {
      for (const auto& [observation, weight] : unobserved[tables.origins[state]])
        by_observation[observation].push_back({state, chance * weight});
    }
  }
  model.openings.clear();
  for (auto& [observation, states] : by_observation) {
    const double chance = sum_of(states);
    normalise(states);
    model.openings.push_back({observation, chance, std::move(states)});
  }
}

}  // namespace

Tables tables_of(const ModelData& model, bool shows_at_reset, Vocabulary& vocabulary) {
  const Dynamics& dynamics = model.dynamics;
  Tables tables{static_cast<u32>(model.actions.size()), vocabulary.symbols(),
                emission_of(model, vocabulary), shows_at_reset};
  if (dynamics.states == 0) return tables;
  tables.rows.resize(tables.row_at(dynamics.states, 0));
  const auto at_reset = shown_at_reset(model);
  for (const auto& [state, weight] : dynamics.start) {
    std::vector<Entry>& entries = tables.rows[0].entries;
    if (!shows_at_reset || tables.emission != Emission::kJoint) {
      entries.push_back({state, shows_at_reset ? kNone : 0, weight});
      continue;
    }
    for (const auto& [observation, chance] : at_reset[state])
      entries.push_back({state, vocabulary.symbol_for(observation, 0), weight * chance});
  }
  const auto set_emissions = [&](u32 state, u32 action, std::span<const Weighted> shown) {
    std::vector<Entry>& entries = tables.rows[tables.emission_row(state, action)].entries;
    for (const auto& [observation, chance] : shown) entries.push_back({kNone, observation, chance});
  };
  for (u32 state = 0; state < dynamics.states; ++state) {
    tables.origins.push_back(state);
    if (tables.emission == Emission::kByState ||
        (tables.emission == Emission::kByArrival && shows_at_reset))
      set_emissions(state, tables.reset(), at_reset[state]);
    for (u32 action = 0; action < dynamics.actions; ++action) {
      if (tables.emission == Emission::kByArrival) {
        const std::size_t arrival = std::size_t{state} * dynamics.actions + action;
        set_emissions(state, action, dynamics.emissions[model.emission_on_arrival[arrival]]);
      }
      std::vector<Entry>& entries = tables.rows[tables.transition_row(state, action)].entries;
      for (const Transition& transition : dynamics.from(state, action)) {
        if (tables.emission != Emission::kJoint) {
          entries.push_back({transition.next, kNone, transition.probability});
          continue;
        }
        for (const auto& [observation, chance] : dynamics.emissions[transition.emission]) {
          entries.push_back(
              {transition.next,
               vocabulary.symbol_for(observation, model.reward(transition, observation)),
               transition.probability * chance});
        }
      }
    }
  }
  for (Row& row : tables.rows) row.normalise();
  tables.symbols = vocabulary.symbols();
  return tables;
}

Model model_of(const Tables& tables, const ModelData& given, const Vocabulary& vocabulary) {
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
                                                const Model& model, const Vocabulary& vocabulary) {
  constexpr std::size_t kListed = 10;
  const auto size = [](const Refinement::Change& change) {
    return std::abs(change.after - change.before);
  };
  std::vector<Refinement::Change> changes;
  const auto record = [&](u32 row, const Entry& outcome, double before, double after) {
    if (std::abs(after - before) <= (changes.size() < kListed ? 0 : size(changes.back()))) return;
    Refinement::Change change{"", "", "", "", before, after};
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
    changes.push_back(std::move(change));
    std::ranges::stable_sort(changes, std::greater(), size);
    if (changes.size() > kListed) changes.pop_back();
  };
  for (u32 row = 0; row < tables.rows.size() && !given.rows.empty(); ++row) {
    const Row& now = tables.rows[row];
    if (!now.is_free) continue;
    const Row& was = given.rows[tables.origin_of(row)];
    for (const Entry& entry : was.entries)
      record(row, entry, entry.probability, now.probability_of(entry));
    for (const Entry& entry : now.entries) {
      if (was.probability_of(entry) == 0) record(row, entry, 0, entry.probability);
    }
  }
  return changes;
}

}  // namespace tracegap::refining
