// What the best actions of a belief graph amount to.
#pragma once

#include <optional>

#include "host/belief/bounds/belief_graph.hpp"

namespace tracegap {

using kernels::beliefs::kLeastReward;

struct BestTests {
  std::vector<Policy::Node> policy;
  /// The test that adds most to the value, if any adds something.
  std::optional<std::vector<IndexedStep>> weightiest;
};

/// It first settles the graph.
BestTests best_tests(BeliefGraph& graph, const Predictors& systems);

/// Ends the steps with the action, and the observation that tells the systems apart best.
std::vector<IndexedStep> completed(std::vector<IndexedStep> steps, u32 action,
                                   const Predictors& systems, const Scoring& scoring);

}  // namespace tracegap
