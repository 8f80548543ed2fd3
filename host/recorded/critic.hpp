// The critic of transitions, on recorded episodes. Its bets are fair only where one policy made
// both sides' episodes, which is for the caller to establish.
#pragma once

#include "host/recorded/pulse.hpp"
#include "host/recorded/runner.hpp"

namespace tracegap::recorded {

struct CriticPlan {
  /// On both sides together.
  u64 most_steps;
  u64 most_pairs;
  u32 episode_limit;
  double of_alpha;
};

/// The side without a stock is the runner's, and replays the other's actions. A sampler's stock
/// grows as need be. Adds the critic's answer to `result`, and returns the steps read of each.
u64 run_critic(std::array<std::optional<Stock>, 2>& stocks, Runner* runner, Terms& terms,
               const CriticPlan& plan, const CompareOptions& options, Pulse& pulse,
               Comparison& result);

}  // namespace tracegap::recorded
