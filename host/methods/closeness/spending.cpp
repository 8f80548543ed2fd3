#include "host/methods/closeness/spending.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/methods/tree/passes.hpp"

namespace tracegap::closeness {
namespace {

/// A history gets a child once both systems have shown it this often for each of its actions.
constexpr u64 kArrivalsPerAction = 12;
/// Of a node's episodes. It keeps an action whose bound will not move from starving the others.
constexpr double kSpreadShare = 0.1;
/// Of a node's episodes, for its best action, in a round for the lower bound.
constexpr double kGreedyShare = 0.85;
constexpr int kBisections = 16;

/// An action whose upper bound is taken to near `floor` as 1 / visits.
struct Slack {
  double visits;
  double floor;
  double upper;

  [[nodiscard]] double visits_to_reach(double level) const {
    return level >= upper ? 0 : visits * (upper - level) / (level - floor);
  }
};

/// Shares out new visits so as to bring the highest upper bounds down to one level.
void level_bounds(std::span<const Slack> slacks, double growth, std::span<double> shares) {
  double visits = 0;
  double uppers = 0;
  BoundPair level{0, 0};
  for (const Slack& slack : slacks) {
    visits += slack.visits;
    uppers += slack.upper;
    level = {std::max(level.low, slack.floor), std::max(level.high, slack.upper)};
  }
  double wanted = 0;
  for (int i = 0; i < kBisections; ++i) {
    const double middle = std::midpoint(level.low, level.high);
    std::ranges::transform(slacks, shares.begin(),
                           [&](const Slack& slack) { return slack.visits_to_reach(middle); });
    wanted = std::accumulate(shares.begin(), shares.end(), 0.0);
    (wanted > growth * visits ? level.low : level.high) = middle;
  }
  for (std::size_t i = 0; i < slacks.size(); ++i) {
    const double spread = slacks[i].upper / uppers;
    shares[i] = wanted > 0 ? std::lerp(shares[i] / wanted, spread, kSpreadShare) : spread;
  }
}

}  // namespace

void deepen(Tree& tree, double gamma, double tolerance, const kernels::Workers& workers) {
  // A history's weight in the divergence, over its chance. Under one tester, the chances of those
  // that are left out add up to at most 1.
  ByNode<double> importance;
  importance.assign(tree.node_count(), 1);
  const u64 least = kArrivalsPerAction * (tree.is_scripted() ? 1 : tree.spec().actions);
  std::vector<BranchId> wanted;
  for (const NodeId node : tree.nodes()) {
    if (tree.is_last_step(node)) continue;
    for (const EdgeId edge : tree.choices(node)) {
      const Totals& visits = tree.visits(edge);
      if (std::ranges::min(visits) < least) continue;
      tree.for_each_branch(edge, [&](const Branch& branch) {
        if (std::ranges::min(branch.seen) < least) return;
        const double share = importance[node] * tree.discount(node, gamma) *
                             both_probability(branch.seen, visits) /
                             pooled_rate(branch.seen, visits);
        if (branch.child != kNoChild) {
          importance[branch.child] = share;
        } else if (share * kMostDivergence > tolerance) {
          wanted.push_back({edge, branch.observation});
        }
      });
    }
  }
  tree.add_children(wanted, workers);
}

void aim(Tree& tree, const TreeBounds& bounds, Aim target, double growth,
         const kernels::Workers& workers) {
  if (tree.spec().actions == 1) return;
  for_each_in_parallel(tree.nodes(), workers, [&](NodeId node) {
    if (tree.forced_action(node)) return;
    std::vector<Slack> slacks;
    slacks.reserve(tree.spec().actions);
    for (const EdgeId edge : tree.edges_of(node)) {
      const ValueBounds value = bounds.at(edge);
      const double visits = as_double(std::ranges::min(tree.visits(edge)) + 1);
      slacks.push_back(target == Aim::kVariation
                           ? Slack{visits,
                                   std::pow(std::min(value.variation.low, value.variation.high), 2),
                                   std::pow(value.variation.high, 2)}
                           : Slack{visits, std::min(value.cautious, value.upper), value.upper});
    }
    std::vector<double> shares(slacks.size());
    level_bounds(slacks, growth, shares);
    const auto best = std::ranges::max_element(slacks, {}, &Slack::floor);
    if (target == Aim::kLower && best->floor > 0) {
      for (double& share : shares) share *= 1 - kGreedyShare;
      shares[best - slacks.begin()] += kGreedyShare;
    }
    tree.policy().set(node, shares);
  });
}

double hoped_bound(const Tree& tree, const TreeBounds& bounds, Aim target, double gamma,
                   double episodes) {
  const bool is_variation = target == Aim::kVariation;
  const double most = is_variation ? 1 : kMostDivergence;
  const double surprise = bounds.root_surprise();
  // What `EdgeConfidence` leaves where the systems agree. A step has a part for the spread of its
  // observations, and a part for those that have not been seen. At best, the variation's steps add
  // up as their squares.
  const auto hoped_step = [&](double visits, double spread, double later) {
    if (visits <= 0) return most;
    const double radius = (surprise + std::log1p(4 * visits)) / visits;
    return std::min(most, is_variation ? std::hypot(spread * std::sqrt(radius) + radius / 2, later)
                                       : 4 * spread * radius + 2 * radius * radius + later);
  };
  const auto unexplored = [&](double arrivals) {
    const double choices = tree.is_scripted() ? 1 : tree.spec().actions;
    return tree.memory_limited() ? most : hoped_step(arrivals / choices, 0, 0);
  };
  // The first system's processes at each node, if actions keep their shares.
  ByNode<double> arrivals{2 * episodes};
  for (const NodeId node : tree.nodes(1)) {
    const TreeShape::Node& place = tree.node(node);
    const NodeId parent = tree.parent_of(node);
    const Totals seen = tree.find({place.parent_edge, place.observation}).value_or(Branch{}).seen;
    arrivals.push_back(arrivals[parent] * as_double(seen[0]) / as_double(tree.node_visits(parent)));
  }

  ByNode<double> hoped;
  hoped.assign(tree.node_count(), 0);
  for (u32 index = tree.node_count(); index-- > 0;) {
    const NodeId node(index);
    const double visits = as_double(tree.node_visits(node));
    // Bounds that fall as 1 / n^2 can be levelled to this mean, and slower ones to no less.
    double mean_root = 0;
    for (const EdgeId edge : tree.choices(node)) {
      if (tree.visits(edge)[0] == 0) continue;
      const double share = as_double(tree.visits(edge)[0]) / visits;
      double spread = 0;
      double later = 0;
      tree.for_each_branch(edge, [&](const Branch& branch) {
        const double rate = pooled_rate(branch.seen, tree.visits(edge));
        spread += is_variation ? std::sqrt(rate * (1 - rate)) : rate * (1 - rate);
        const double both = both_probability(branch.seen, tree.visits(edge));
        if (both == 0 || !tree.may_go_on({edge, branch.observation})) return;
        later += (is_variation ? std::sqrt(both) : tree.discount(node, gamma) * both) *
                 (branch.child != kNoChild
                      ? hoped[branch.child]
                      : unexplored(arrivals[node] * as_double(branch.seen[0]) / visits));
      });
      mean_root += share * std::sqrt(hoped_step(share * arrivals[node], spread, later));
    }
    hoped[node] = visits > 0 ? mean_root * mean_root : unexplored(arrivals[node]);
  }
  return hoped[kRoot];
}

}  // namespace tracegap::closeness
