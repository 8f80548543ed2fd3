#include "host/closeness/forecast.hpp"

#include <algorithm>
#include <cmath>

#include "host/tree/passes.hpp"

namespace tracegap::closeness {
namespace {

/// What `EdgeConfidence` leaves of a step's reward where the systems agree: a part for the spread
/// of its observations, 1 - sum p^2, and a part for those that have not been seen.
double hoped_reward(double visits, double spread, double surprise) {
  const double reach = (surprise + std::log1p(4 * visits)) / visits;
  return std::min(4 * spread * reach + 2 * reach * reach, kMostDivergence);
}

double spread_at(const CountedTree& tree, EdgeId edge) {
  const double visits = as_double(tree.visits(edge)[0] + tree.visits(edge)[1]);
  double spread = 1;
  for (const Totals& seen : tree.seen(edge))
    spread -= std::pow(as_double(seen[0] + seen[1]) / visits, 2);
  return std::max(spread, 0.0);
}

}  // namespace

double hoped_upper_bound(const CountedTree& tree, const TreeBounds& bounds, double gamma,
                         double episodes) {
  const double surprise = bounds.root_surprise();
  const double choices = tree.is_scripted() ? 1 : tree.spec().actions;
  const auto unexplored = [&](double arrivals) {
    return tree.memory_limited() ? kMostDivergence : hoped_reward(arrivals / choices, 0, surprise);
  };
  // The first system's processes at each node, if actions keep their shares.
  ByNode<double> arrivals;
  arrivals.assign(tree.node_count(), 0);
  arrivals[kRoot] = 2 * episodes;
  for (const NodeId node : tree.nodes(1)) {
    const TreeShape::Node& place = tree.node(node);
    const NodeId parent = tree.parent_of(node);
    const Totals seen = tree.find({place.parent_edge, place.observation}).value_or(Branch{}).seen;
    arrivals[node] = arrivals[parent] * as_double(seen[0]) / as_double(tree.node_visits(parent));
  }

  ByNode<double> hoped;
  hoped.assign(tree.node_count(), 0);
  for (u32 index = tree.node_count(); index-- > 0;) {
    const NodeId node(index);
    const double visits = as_double(tree.node_visits(node));
    // Bounds that fall as 1 / n^2 can be levelled to this mean, and slower ones to no less.
    double mean_root = 0;
    for (const EdgeId edge : choices_at(tree, node)) {
      if (tree.visits(edge)[0] == 0) continue;
      const double share = as_double(tree.visits(edge)[0]) / visits;
      double value = hoped_reward(share * arrivals[node], spread_at(tree, edge), surprise);
      tree.for_each_branch(edge, [&](const Branch& branch) {
        const double both = both_probability(branch.seen, tree.visits(edge));
        if (both == 0 || !tree.may_go_on({edge, branch.observation})) return;
        value += discount_at(tree, node, gamma) * both *
                 (branch.child != kNoChild
                      ? hoped[branch.child]
                      : unexplored(arrivals[node] * as_double(branch.seen[0]) / visits));
      });
      mean_root += share * std::sqrt(std::min(value, kMostDivergence));
    }
    hoped[node] = visits > 0 ? mean_root * mean_root : unexplored(arrivals[node]);
  }
  return hoped[kRoot];
}

}  // namespace tracegap::closeness
