#include "host/api/devices/belief_trial.hpp"

#include <cmath>

#include "host/api/devices/random_dynamics.hpp"
#include "host/belief/search/search.hpp"

namespace tracegap {

bool passes_belief_trial(kernels::Gpu& gpu) {
  // Beliefs wider than a warp. Both devices end with the whole tree, whatever its order.
  constexpr RandomShape kShape{
      .states = 40, .actions = 2, .observations = 3, .successors = 4, .emitted = 2};
  constexpr u32 kSteps = 3;
  constexpr u64 kBytes = 4 << 20;
  constexpr double kRounding = 1e-12;
  AlignedPair pair;
  pair.actions.resize(kShape.actions);
  pair.observations.resize(kShape.observations);
  pair.systems = {random_dynamics(kShape, 1), random_dynamics(kShape, 2)};
  const kernels::Workers workers(1);
  const Predictors systems = Predictors(pair).tabulated(kBytes, workers);
  const belief::Subject subject{
      &systems, belief::scorer_for(pair, belief::Objective::kDivergence, 1), kSteps};
  const auto value_on = [&](kernels::Gpu* device) {
    belief::Search search({&subject, 1}, kBytes, std::nullopt, workers);
    if (device != nullptr) search.move_to(*device, kBytes);
    while (search.can_go_on(0)) search.run_pass([] { return true; });
    return search.lower(0);
  };
  return std::abs(value_on(&gpu) / value_on(nullptr) - 1) < kRounding;
}

}  // namespace tracegap
