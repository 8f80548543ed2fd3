#pragma once

#include "host/methods/histories/edge_summaries.hpp"

namespace tracegap::histories {

/// What a history must have to become a node. Its visits are the fewer of the two systems', and its
/// weight is as in `EdgeSummaries`.
struct GrowthRule {
  double least_visits;
  double least_weight = 0;
  /// For visits squared times weight, so that a light history needs more visits than a heavy one.
  double least_promise = 0;
  /// A history with this many visits is spared `least_promise`.
  double ample_visits = 0;
  /// Under these edges, in ascending order, only weight and visits limit a history.
  std::vector<EdgeId> favoured{};
};

/// Adds the children that the rule allows, under the edges that have just been summarised. Where
/// `max_bytes` has no room for all, the most promising go first, or without a `least_promise` the
/// most visited. Returns whether all fitted.
bool grow(Tree& tree, const EdgeSummaries& summaries, const GrowthRule& rule, u64 max_bytes,
          const kernels::Workers& workers);

}  // namespace tracegap::histories
