#include "host/methods/histories/halving.hpp"

#include <algorithm>
#include <cmath>

#include "host/methods/tree/passes.hpp"

namespace tracegap::histories {
namespace {

/// A sweep brings actions up to their mean visits times this, about what a short round adds.
constexpr double kSweepLevel = 1.25;
/// Each destination costs the host a policy for every node on its way.
constexpr std::size_t kFinalistsPerAction = 16;
constexpr double kLeastFinalistEpisodes = 2;

/// The chance of a node's observations, given its actions.
double reach_of(const CountedTree& tree, NodeId node) {
  double both = 1;
  for (; node != kRoot; node = tree.parent_of(node)) {
    const BranchId step{tree.node(node).parent_edge, tree.node(node).observation};
    both *= both_probability(tree.find(step).value_or(Branch{}).seen, tree.visits(step.edge));
  }
  return std::sqrt(both);
}

}  // namespace

void sweep(Tree& tree, std::span<const NodeId> nodes, const kernels::Workers& workers) {
  struct alignas(64) Scratch {
    std::vector<double> weights;
    TreePolicy::Scratch policy;
  };
  std::vector<Scratch> scratch(workers.size());
  for_each_in_parallel(nodes, workers, [&](NodeId node, std::size_t worker) {
    if (tree.forced_action(node)) return;
    const double level = kSweepLevel * as_double(tree.node_visits(node) + 1) / tree.spec().actions;
    auto& [weights, policy] = scratch[worker];
    weights.clear();
    for (const EdgeId edge : tree.edges_of(node))
      weights.push_back(std::max(level - as_double(tree.visits(edge)[0]), 0.0));
    tree.policy().set(node, weights, policy);
  });
}

std::vector<Destination> halve(const CountedTree& tree, std::vector<Contender> contenders,
                               double share, u64 round_episodes) {
  const std::size_t most =
      std::min({contenders.size(), kFinalistsPerAction * tree.spec().actions,
                static_cast<std::size_t>(as_double(round_episodes) / kLeastFinalistEpisodes)});
  std::ranges::partial_sort(contenders, contenders.begin() + static_cast<std::ptrdiff_t>(most), {},
                            [](const Contender& each) { return std::pair(-each.hint, each.edge); });
  std::vector<Destination> finalists;
  double left = share;
  for (const Contender& contender : std::span(contenders).first(most)) {
    // An episode has two processes of each system.
    const double episodes =
        std::max(as_double(tree.visits(contender.edge)[0]) / 2, kLeastFinalistEpisodes) /
        reach_of(tree, tree.node_of(contender.edge));
    const double part = std::min(episodes / as_double(round_episodes), left);
    if (part <= 0) break;
    finalists.push_back({contender.edge, part});
    left -= part;
  }
  return finalists;
}

}  // namespace tracegap::histories
