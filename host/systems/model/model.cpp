#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/systems/model/builder.hpp"
#include "host/systems/model/model_data.hpp"
#include "tracegap/error.hpp"

namespace tracegap {

InputError::InputError(std::string file, std::size_t line, const std::string& message)
    : Error(line == 0 ? fmt::format("{}: {}", file, message)
                      : fmt::format("{}:{}: {}", file, line, message)),
      file_(std::move(file)),
      line_(line) {}

std::string Symbols::name(std::size_t index) const {
  return numbered() ? std::to_string(index) : names_.at(index);
}

std::vector<Weighted> start_of(const std::vector<Opening>& openings) {
  std::vector<Weighted> start;
  for (const Opening& opening : openings) {
    for (const auto& [index, weight] : opening.state)
      start.push_back({index, opening.probability * weight});
  }
  consolidate(start);
  return start;
}

double ModelData::reward(const Transition& transition, u32 observation) const {
  const auto row = rewards[transition.reward];
  const auto entry = std::ranges::lower_bound(row, observation, {}, &Weighted::index);
  return entry->index == observation ? entry->weight : row.back().weight;
}

const std::string& Model::name() const {
  return data_->name;
}
const Symbols& Model::states() const {
  return data_->states;
}
const Symbols& Model::actions() const {
  return data_->actions;
}
const Symbols& Model::observations() const {
  return data_->observations;
}
const std::vector<std::string>& Model::notes() const {
  return data_->notes;
}

bool Model::is_psr() const {
  return data_->psr.has_value();
}
bool Model::observed_at_reset() const {
  return !data_->openings.empty();
}

bool Model::has_rewards() const {
  return data_->psr ? data_->psr->has_rewards : data_->states_rewards || pays_anything(*data_);
}

bool Model::is_nondeterministic() const {
  return data_->nondeterministic;
}

void require_probabilities(const Model& model) {
  if (!model.is_nondeterministic()) return;
  throw Error(
      fmt::format("{} is non-deterministic: it says what can happen, but not how often, so it has "
                  "no divergence. "
                  "Give its edges probabilities, or use 'dual', 'double-dual' or 'minimize'.",
                  model.name()));
}

void require_states(const Model& model, std::string_view needer) {
  if (!model.is_psr()) return;
  throw Error(
      fmt::format("{} is a PSR, which has no hidden states, and {} needs them. Use the "
                  "model that it was built from.",
                  model.name(), needer));
}

std::vector<double> Model::start() const {
  require_states(*this, "a start distribution");
  std::vector<Weighted> start = data_->dynamics.start;
  normalise(start);
  std::vector<double> probabilities(states().size());
  for (const auto& [state, weight] : start) probabilities[state] = weight;
  return probabilities;
}

std::vector<Outcome> Model::outcomes(std::size_t state, std::size_t action) const {
  require_states(*this, "a list of outcomes");
  if (state >= states().size() || action >= actions().size()) {
    throw Error(
        fmt::format("{} has no state {} with an action {}. It has {} states and {} actions.",
                    name(), state, action, states().size(), actions().size()));
  }
  const Dynamics& dynamics = data_->dynamics;
  std::vector<Outcome> outcomes;
  const auto row = dynamics.from(static_cast<u32>(state), static_cast<u32>(action));
  std::vector<Transition> transitions(row.begin(), row.end());
  normalise(transitions, &Transition::probability);
  for (const Transition& transition : transitions) {
    const auto emitted = dynamics.emissions[transition.emission];
    std::vector<Weighted> emission(emitted.begin(), emitted.end());
    normalise(emission);
    for (const auto& [observation, weight] : emission) {
      outcomes.push_back({transition.next, observation, data_->reward(transition, observation),
                          transition.probability * weight});
    }
  }
  return outcomes;
}

}  // namespace tracegap
