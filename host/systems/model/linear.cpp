#include "host/systems/model/linear.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace tracegap {
namespace {

void consolidate(std::vector<MatrixEntry>& entries) {
  const auto place = [](const MatrixEntry& entry) { return std::pair{entry.row, entry.column}; };
  consolidate(entries, place, &MatrixEntry::value);
}

}  // namespace

void consolidate(std::vector<Update>& updates) {
  std::map<std::pair<u32, double>, Update> merged;
  for (Update& update : updates) {
    const auto [entry, fresh] = merged.try_emplace({update.observation, update.reward});
    Update& sum = entry->second;
    if (fresh) {
      sum = std::move(update);
    } else {
      sum.weights.insert(sum.weights.end(), update.weights.begin(), update.weights.end());
      sum.matrix.insert(sum.matrix.end(), update.matrix.begin(), update.matrix.end());
    }
  }
  updates.clear();
  for (auto& [outcome, update] : merged) {
    consolidate(update.weights);
    consolidate(update.matrix);
    updates.push_back(std::move(update));
  }
}

LinearDynamics as_linear(const Dynamics& dynamics) {
  LinearDynamics linear{dynamics.states, dynamics.start, {}};
  for (u32 action = 0; action < dynamics.actions; ++action) {
    std::map<u32, Update> by_observation;
    for (u32 state = 0; state < dynamics.states; ++state) {
      for (const Transition& transition : dynamics.from(state, action)) {
        for (const auto& [observation, weight] : dynamics.emissions[transition.emission]) {
          Update& update = by_observation[observation];
          update.observation = observation;
          update.matrix.push_back({state, transition.next, transition.probability * weight});
          if (update.weights.empty() || update.weights.back().index != state)
            update.weights.push_back({state, 0});
          update.weights.back().weight += update.matrix.back().value;
        }
      }
    }
    std::vector<Update>& updates = linear.updates.emplace_back();
    for (auto& [observation, update] : by_observation) updates.push_back(std::move(update));
    consolidate(updates);
  }
  return linear;
}

}  // namespace tracegap
