#pragma once

#include "host/methods/histories/learner.hpp"
#include "host/methods/tree/tree.hpp"

namespace tracegap::histories {

/// What a history must have to become a node. Its visits are the fewer of the two systems', and its
/// weight is as in `EdgeSummaries`.
struct GrowthRule {
  double gamma;
  u64 least_visits;
  double least_weight = 0;
  /// For visits squared times weight, so that a light history needs more visits than a heavy one.
  double least_promise = 0;
  /// A history with this many visits is spared `least_promise`.
  u64 ample_visits = 0;
  /// Whether those that the best actions lead to count as far more promising.
  bool favours_policy = false;
  /// Where there is no room for all, the most promising go first, or else the most visited.
  bool ranks_by_promise = false;
  u64 allowed_bytes = ~u64{0};
};

/// The visits that a history needs while no difference is known.
u64 least_visits(u64 episodes);

/// While no difference is known, any history could hold one, however rare. Once one is known, only
/// those count that can move the root's value, and `node_price`, from 1 up, raises the bars for
/// them.
GrowthRule growth_rule(u64 episodes, u64 budget, bool different, double root_value, double gamma,
                       double node_price);

/// Adds the children that the rule allows, under the edges that the learner has just read. Returns
/// whether there was room for all.
bool grow(Tree& tree, const Learner& learner, const GrowthRule& rule,
          const kernels::Workers& workers);

}  // namespace tracegap::histories
