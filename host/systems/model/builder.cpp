#include "host/systems/model/builder.hpp"

#include <algorithm>
#include <tuple>

#include "host/systems/model/names.hpp"

namespace tracegap {

ModelBuilder::ModelBuilder(std::string name, Symbols states, Symbols actions, Symbols observations)
    : model_{std::move(name),
             std::move(states),
             std::move(actions),
             std::move(observations),
             {},
             {},
             {}} {
  model_.dynamics.states = static_cast<u32>(model_.states.size());
  model_.dynamics.actions = static_cast<u32>(model_.actions.size());
}

u32 ModelBuilder::copy_of(u32 state, u32 number) {
  const auto [entry, fresh] =
      copies_.try_emplace({state, number}, model_.dynamics.states + copied_.size());
  if (fresh) copied_.push_back(state);
  return entry->second;
}

void ModelBuilder::add_row(std::vector<Outcome> outcomes, std::span<const Whole> wholes) {
  const auto key = [](const Outcome& outcome) {
    return std::tuple{outcome.next_state, outcome.observation, outcome.reward};
  };
  std::erase_if(outcomes, [](const Outcome& outcome) { return outcome.probability <= 0; });
  consolidate(outcomes, key, &Outcome::probability);
  std::vector<Outcome> placed = outcomes;
  for (u32 i = 1, number = 0; i < outcomes.size(); ++i) {
    const bool clashes = outcomes[i].next_state == outcomes[i - 1].next_state &&
                         outcomes[i].observation == outcomes[i - 1].observation;
    number = clashes ? number + 1 : 0;
    if (clashes) placed[i].next_state = copy_of(static_cast<u32>(outcomes[i].next_state), number);
  }
  std::ranges::sort(placed, {}, key);

  std::vector<Transition> row;
  for (const Whole& whole : wholes)
    row.push_back({whole.next, emissions_.intern(whole.emission), rewards_.intern(whole.rewards),
                   whole.probability});
  std::vector<Weighted> emission;
  std::vector<Weighted> rewards;
  for (auto first = placed.begin(), end = first; first != placed.end(); first = end) {
    emission.clear();
    rewards.clear();
    double total = 0;
    for (; end != placed.end() && end->next_state == first->next_state; ++end) {
      total += end->probability;
      emission.push_back({static_cast<u32>(end->observation), end->probability});
      if (end->reward != first->reward) rewards.push_back({emission.back().index, end->reward});
    }
    normalise(emission);
    rewards.push_back({kAnyObservation, first->reward});
    row.push_back({static_cast<u32>(first->next_state), emissions_.intern(emission),
                   rewards_.intern(rewards), total});
  }
  std::ranges::sort(row, {}, &Transition::next);
  model_.dynamics.transitions.add_row(row);
}

ModelData ModelBuilder::finish(std::vector<Weighted> start) && {
  Dynamics& dynamics = model_.dynamics;
  if (!copied_.empty()) {
    std::vector<std::string> names = names_of(model_.states);
    NameIndex taken(names);
    for (const u32 state : copied_) {
      names.push_back(names[state]);
      while (!taken.add(names.back())) names.back() += '_';
      for (u32 action = 0; action < dynamics.actions; ++action) {
        const auto row = dynamics.from(state, action);
        dynamics.transitions.add_row(std::vector(row.begin(), row.end()));
      }
    }
    dynamics.states = static_cast<u32>(names.size());
    model_.states = Symbols(std::move(names));
  }
  dynamics.start = std::move(start);
  consolidate(dynamics.start);
  dynamics.emissions = emissions_.rows();
  model_.rewards = rewards_.rows();
  return std::move(model_);
}

std::vector<Opening> openings_of(const std::vector<Weighted>& start,
                                 const std::function<u32(u32 state)>& shown) {
  std::map<u32, Opening> by_observation;
  for (const Weighted& entry : start) {
    Opening& opening = by_observation[shown(entry.index)];
    opening.probability += entry.weight;
    opening.state.push_back(entry);
  }
  std::vector<Opening> openings;
  for (auto& [observation, opening] : by_observation) {
    opening.observation = observation;
    normalise(opening.state);
    openings.push_back(std::move(opening));
  }
  return openings;
}

void show_outputs_at_reset(ModelData& model, const std::vector<u32>& outputs) {
  model.openings = openings_of(model.dynamics.start, [&](u32 state) { return outputs[state]; });
  // Only this table keeps the output of a state that nothing arrives in.
  if (NameIndex(names_of(model.observations)).find_exactly(kUnavailable)) return;
  Dynamics& dynamics = model.dynamics;
  std::map<u32, u32> showing;
  for (u32 row = 0; row < dynamics.emissions.size(); ++row)
    showing[dynamics.emissions[row][0].index] = row;
  for (const u32 output : outputs) {
    const auto [entry, fresh] = showing.try_emplace(output, dynamics.emissions.size());
    if (fresh) dynamics.emissions.add_row(std::array{Weighted{output, 1}});
    model.emission_on_arrival.insert(model.emission_on_arrival.end(), dynamics.actions,
                                     entry->second);
  }
}

std::vector<u32> state_outputs(const ModelData& model) {
  constexpr u32 kUnknown = ~u32{0};
  const Dynamics& dynamics = model.dynamics;
  if (model.openings.empty() || model.psr) return {};
  const auto unavailable = NameIndex(names_of(model.observations)).find_exactly(kUnavailable);
  std::vector<u32> outputs(dynamics.states, kUnknown);
  bool consistent = true;
  const auto shows = [&](std::size_t state, u32 output) {
    consistent = consistent && (outputs[state] == kUnknown || outputs[state] == output);
    outputs[state] = output;
  };
  for (const Opening& opening : model.openings) {
    for (const Weighted& entry : opening.state) shows(entry.index, opening.observation);
  }
  for (std::size_t row = 0; row < dynamics.transitions.size(); ++row) {
    for (const Transition& transition : dynamics.transitions[row]) {
      const auto emission = dynamics.emissions[transition.emission];
      if (emission.size() != 1) return {};
      if (emission[0].index != unavailable) shows(transition.next, emission[0].index);
    }
  }
  for (std::size_t state = 0; state < outputs.size(); ++state) {
    if (outputs[state] != kUnknown) continue;
    outputs[state] =
        model.emission_on_arrival.empty()
            ? model.openings[0].observation
            : dynamics.emissions[model.emission_on_arrival[state * dynamics.actions]][0].index;
  }
  return consistent ? outputs : std::vector<u32>();
}

bool is_acceptor(const ModelData& model, const std::vector<u32>& outputs) {
  return !outputs.empty() &&
         model.observations == Symbols(std::vector{std::string(kReject), std::string(kAccept)});
}

bool has_certain_transitions(const Dynamics& dynamics) {
  return dynamics.transitions.entries() == dynamics.transitions.size();
}

bool has_certain_emissions(const Dynamics& dynamics) {
  return dynamics.emissions.entries() == dynamics.emissions.size();
}

bool pays_anything(const ModelData& model) {
  if (model.has_terminal_rewards || !model.reward_models.values.empty()) return true;
  for (std::size_t row = 0; row < model.rewards.size(); ++row) {
    if (std::ranges::any_of(model.rewards[row],
                            [](const Weighted& entry) { return entry.weight != 0; }))
      return true;
  }
  return false;
}

}  // namespace tracegap
