#include "host/estimate/growth.hpp"

#include <algorithm>
#include <cmath>

#include "host/tree/passes.hpp"

namespace tracegap::estimate {
namespace {

/// With fewer, a new node's counts could show only the grossest of differences.
constexpr u64 kLeastVisits = 16;

// These were tuned together, for accuracy against the host's time. The first two divide the root of
// the episodes, and the third the episodes.
constexpr double kRootPerLeastVisit = 32;
constexpr double kRootPerAmpleVisit = 2;
constexpr double kEpisodesPerPromise = 1e4;
/// A history whose weight is below this share of the root's value cannot move it.
constexpr double kLeastWeightShare = 5e-4;
/// The tenths of the budget after which the best actions are settled enough to be followed deep.
constexpr u64 kTenthsBeforeFavour = 7;

using EdgeMarks = kernels::IndexedArray<EdgeId, bool>;

/// The edges that the best actions take, starting from the root.
EdgeMarks policy_edges(const CountedTree& tree, const Learner& learner) {
  EdgeMarks taken(tree.edge_count());
  for (const NodeId node : tree.nodes()) {
    if (node == kRoot || taken[tree.node(node).parent_edge]) {
      taken[tree.edge(node, learner.best_action(node))] = true;
    }
  }
  return taken;
}

}  // namespace

u64 least_visits(u64 episodes) {
  return std::max(kLeastVisits,
                  static_cast<u64>(std::sqrt(as_double(episodes)) / kRootPerLeastVisit));
}

// The bars rise with the root of the episodes, so the tree and the host's work grow only that fast.
GrowthRule growth_rule(u64 episodes, u64 budget, bool different, double root_value, double gamma) {
  const auto spent = as_double(episodes);
  if (!different) return {gamma, least_visits(episodes)};
  return {.gamma = gamma,
          .least_visits = kLeastVisits,
          .least_weight = root_value * kLeastWeightShare,
          .least_promise = spent / kEpisodesPerPromise,
          .ample_visits = static_cast<u64>(std::sqrt(spent) / kRootPerAmpleVisit),
          .favours_policy = episodes >= budget / 10 * kTenthsBeforeFavour};
}

void grow(Tree& tree, const Learner& learner, const GrowthRule& rule,
          const kernels::Workers& workers) {
  const ByNode<double> weights = node_weights(tree, rule.gamma);
  const EdgeMarks favoured =
      rule.favours_policy ? policy_edges(tree, learner) : EdgeMarks(tree.edge_count());
  const auto find_branches = [&](EdgeId edge, double edge_weight, std::vector<BranchId>& found) {
    const Totals& visits = tree.visits(edge);
    const auto qualifies = [&](const Totals& seen) {
      const u64 fewer = std::min(seen[0], seen[1]);
      if (fewer < rule.least_visits) return false;
      const double weight = edge_weight * both_probability(seen, visits);
      const double promise = as_double(fewer) * as_double(fewer) * weight;
      return weight >= rule.least_weight &&
             (promise >= rule.least_promise || fewer >= rule.ample_visits || favoured[edge]);
    };
    // No observation can qualify where one that was certain would not.
    if (!qualifies(visits)) return;
    tree.for_each_branch(edge, [&](const Branch& branch) {
      if (qualifies(branch.seen) && branch.child == kNoChild)
        found.push_back({edge, branch.observation});
    });
  };
  const auto branches =
      gather_from_nodes<BranchId>(tree, workers, [&](NodeId node, std::vector<BranchId>& found) {
        if (tree.is_last_step(node)) return;
        for (const EdgeId edge : tree.edges_of(node)) {
          if (learner.is_fresh(node) || favoured[edge])
            find_branches(edge, weights[node] * rule.gamma, found);
        }
      });
  for (const BranchId& branch : branches) tree.ensure_child(branch);
}

}  // namespace tracegap::estimate
