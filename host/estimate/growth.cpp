#include "host/estimate/growth.hpp"

#include <algorithm>
#include <cmath>

#include "host/estimate/passes.hpp"

namespace tracegap::estimate {
namespace {

constexpr u64 kLeastVisits = 16;

struct Bud {
  u32 edge;
  u32 observation;
};

/// The edges that the best actions take, starting from the root.
std::vector<bool> policy_edges(const Tree& tree, const Learner& learner) {
  std::vector<bool> taken(tree.edges());
  for (u32 node = 0; node < tree.nodes(); ++node) {
    if (node == kRoot || taken[tree.node(node).parent_edge]) {
      taken[tree.edge(node, learner.best_action(node))] = true;
    }
  }
  return taken;
}

}  // namespace

u64 least_visits(u64 episodes) {
  return std::max(kLeastVisits, static_cast<u64>(std::sqrt(as_double(episodes)) / 32));
}

// The bars rise with the root of the episodes, so the tree and the host's work grow only that fast.
GrowthRule growth_rule(u64 episodes, u64 budget, bool different, double root_value, double gamma) {
  const auto spent = as_double(episodes);
  if (!different) return {gamma, least_visits(episodes)};
  return {.gamma = gamma,
          .least_visits = kLeastVisits,
          .least_weight = root_value * 5e-4,
          .least_promise = spent / 1e4,
          .ample_visits = static_cast<u64>(std::sqrt(spent) / 2),
          .favours_policy = episodes >= budget / 10 * 7};
}

void grow(Tree& tree, const Learner& learner, const GrowthRule& rule,
          const kernels::Workers& workers) {
  const std::vector<double> weights = node_weights(tree, rule.gamma);
  const std::vector<bool> favoured =
      rule.favours_policy ? policy_edges(tree, learner) : std::vector<bool>(tree.edges());
  const auto find_buds = [&](u32 edge, double edge_weight, std::vector<Bud>& found) {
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
  const auto buds = gather_from_nodes<Bud>(tree, workers, [&](u32 node, std::vector<Bud>& found) {
    if (tree.node(node).depth + 1 >= tree.shape().horizon) return;
    for (u32 edge = tree.edge(node, 0); edge < tree.edge(node + 1, 0); ++edge) {
      if (learner.is_fresh(node) || favoured[edge])
        find_buds(edge, weights[node] * rule.gamma, found);
    }
  });
  for (const auto& [edge, observation] : buds) tree.ensure_child(edge, observation);
}

}  // namespace tracegap::estimate
