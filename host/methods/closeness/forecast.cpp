#include "host/methods/closeness/forecast.hpp"

#include <algorithm>
#include <cmath>

#include "host/methods/tree/passes.hpp"

namespace tracegap::closeness {
namespace {

/// Of a confidence bound with this many visits, as a Kullback-Leibler divergence.
double reach_with(double visits, double surprise) {
  return (surprise + std::log1p(4 * visits)) / visits;
}

/// The sum of a function of each observation's rate at an edge.
template <class Term>
double sum_over_rates(const CountedTree& tree, EdgeId edge, Term term) {
  const double visits = as_double(tree.visits(edge)[0] + tree.visits(edge)[1]);
  double sum = 0;
  for (const Totals& seen : tree.seen(edge)) sum += term(as_double(seen[0] + seen[1]) / visits);
  return sum;
}

/// What `EdgeConfidence` leaves of each measure where the systems agree. A step has a part for the
/// spread of its observations, and a part for those that have not been seen.
struct HopedDivergence {
  static constexpr double kMost = kMostDivergence;
  double gamma;

  static double spread_of(double rate) { return rate * (1 - rate); }
  static double with_step(double spread, double reach, double later) {
    return 4 * spread * reach + 2 * reach * reach + later;
  }
  [[nodiscard]] double weight(const CountedTree& tree, NodeId node, double both) const {
    return discount_at(tree, node, gamma) * both;
  }
};

struct HopedVariation {
  static constexpr double kMost = 1;

  static double spread_of(double rate) { return std::sqrt(rate * (1 - rate)); }
  /// At best, steps add up as their squares.
  static double with_step(double spread, double reach, double later) {
    return std::hypot(spread * std::sqrt(reach) + reach / 2, later);
  }
  static double weight(const CountedTree& /*tree*/, NodeId /*node*/, double both) {
    return std::sqrt(both);
  }
};

template <class Measure>
double hoped_bound(const CountedTree& tree, const TreeBounds& bounds, const Measure& measure,
                   double episodes) {
  const double surprise = bounds.root_surprise();
  const double choices = tree.is_scripted() ? 1 : tree.spec().actions;
  const auto hoped_step = [&](double visits, double spread, double later) {
    return visits > 0 ? std::min(Measure::with_step(spread, reach_with(visits, surprise), later),
                                 Measure::kMost)
                      : Measure::kMost;
  };
  const auto unexplored = [&](double arrivals) {
    return tree.memory_limited() ? Measure::kMost : hoped_step(arrivals / choices, 0, 0);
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
      double later = 0;
      tree.for_each_branch(edge, [&](const Branch& branch) {
        const double both = both_probability(branch.seen, tree.visits(edge));
        if (both == 0 || !tree.may_go_on({edge, branch.observation})) return;
        later += measure.weight(tree, node, both) *
                 (branch.child != kNoChild
                      ? hoped[branch.child]
                      : unexplored(arrivals[node] * as_double(branch.seen[0]) / visits));
      });
      const double spread = sum_over_rates(tree, edge, Measure::spread_of);
      mean_root += share * std::sqrt(hoped_step(share * arrivals[node], spread, later));
    }
    hoped[node] = visits > 0 ? mean_root * mean_root : unexplored(arrivals[node]);
  }
  return hoped[kRoot];
}

}  // namespace

double hoped_upper_bound(const CountedTree& tree, const TreeBounds& bounds, double gamma,
                         double episodes) {
  return hoped_bound(tree, bounds, HopedDivergence{gamma}, episodes);
}

double hoped_variation(const CountedTree& tree, const TreeBounds& bounds, double episodes) {
  return hoped_bound(tree, bounds, HopedVariation{}, episodes);
}

}  // namespace tracegap::closeness
