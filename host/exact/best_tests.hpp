// What the best actions of a belief graph amount to.
#pragma once

#include <optional>

#include "host/exact/belief_graph.hpp"

namespace tracegap {

struct BestTests {
  std::vector<Policy::Node> policy;
  /// The test that adds most to the value, if any adds something.
  std::optional<std::vector<IndexedStep>> weightiest;
};

BestTests best_tests(const BeliefGraph& graph, const Predictors& systems);

}  // namespace tracegap
