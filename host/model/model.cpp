#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/model/model_data.hpp"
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

std::vector<double> Model::start() const {
  std::vector<double> probabilities(states().size());
  for (const auto& [state, weight] : data_->dynamics.start) probabilities[state] = weight;
  return probabilities;
}

std::vector<Outcome> Model::outcomes(std::size_t state, std::size_t action) const {
  if (state >= states().size() || action >= actions().size()) {
    throw Error(
        fmt::format("{} has no state {} with an action {}. It has {} states and {} actions.",
                    name(), state, action, states().size(), actions().size()));
  }
  const Dynamics& dynamics = data_->dynamics;
  std::vector<Outcome> outcomes;
  for (const Transition& transition :
       dynamics.from(static_cast<u32>(state), static_cast<u32>(action))) {
    for (const auto& [observation, weight] : dynamics.emissions[transition.emission]) {
      outcomes.push_back({transition.next, observation, data_->reward(transition, observation),
                          transition.probability * weight});
    }
  }
  return outcomes;
}

}  // namespace tracegap
