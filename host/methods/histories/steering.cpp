#include "host/methods/histories/steering.hpp"

#include <algorithm>
#include <map>

#include "host/methods/tree/passes.hpp"

namespace tracegap::histories {

namespace {

/// The hint that lets an edge into the halving. In a sweep, an edge has too few visits for much.
constexpr float kHalvingHint = 3;
constexpr float kHalvingHintInSweeps = 1;
/// Each destination costs the host a policy for every node on its way.
constexpr u64 kFinalistsPerAction = 16;
constexpr u64 kLeastFinalistEpisodes = 2;
/// A sweep brings actions up to their mean visits times this, about what a short round adds.
constexpr double kSweepLevel = 1.25;

}  // namespace

std::vector<std::pair<NodeId, std::vector<double>>> steer(Tree& tree,
                                                          std::span<const Destination> destinations,
                                                          std::span<const EdgeId> route,
                                                          double route_share) {
  struct Traffic {
    std::vector<double> by_action;
    double steered = 0;
  };
  // The map gives parents before their children.
  std::map<NodeId, Traffic> on_the_way;
  const auto send = [&](EdgeId edge, double share) {
    Traffic& traffic = on_the_way[tree.node_of(edge)];
    traffic.by_action.resize(tree.spec().actions);
    traffic.by_action[tree.action_of(edge)] += share;
    traffic.steered += share;
  };
  for (const auto& [edge, share] : destinations) send(edge, share);
  for (auto at = on_the_way.end(); at != on_the_way.begin() && (--at)->first != kRoot;)
    send(tree.node(at->first).parent_edge, at->second.steered);
  for (const EdgeId edge : route) send(edge, route_share);

  std::vector<std::pair<NodeId, std::vector<double>>> replaced;
  for (auto& [node, traffic] : on_the_way) {
    const EdgeId parent_edge = tree.node(node).parent_edge;
    const double arriving =
        node == kRoot
            ? 1
            : on_the_way.at(tree.node_of(parent_edge)).by_action[tree.action_of(parent_edge)];
    const double ordinary = std::max(arriving - traffic.steered, 0.0);
    replaced.emplace_back(node, tree.policy().probabilities(node));
    for (u32 action = 0; action < tree.spec().actions; ++action)
      traffic.by_action[action] += ordinary * replaced.back().second[action];
    tree.policy().set(node, traffic.by_action);
  }
  return replaced;
}

std::vector<Destination> halve(const Tree& tree, const EdgeSummaries& summaries, bool sweeps,
                               double share, u64 round, const kernels::Workers& workers) {
  auto hinted =
      gather<RankedBranch>(summaries.changed_edges(), workers, [&](EdgeId edge, auto& found) {
        // An edge that shows more than one observation is the likelier to hide a gap.
        const float hint =
            summaries[edge].hint + (sweeps && summaries[edge].varies ? kHalvingHintInSweeps : 0);
        if (hint >= (sweeps ? kHalvingHintInSweeps : kHalvingHint))
          found.push_back({hint, {edge, 0}});
      });
  keep_highest(hinted,
               std::min(kFinalistsPerAction * tree.spec().actions, round / kLeastFinalistEpisodes));
  std::vector<Destination> finalists;
  for (auto each = hinted.begin(); each != hinted.end() && share > 0; ++each) {
    const EdgeId edge = each->branch.edge;
    // An episode has two processes of each system.
    const double episodes = as_double(std::max(tree.visits(edge)[0] / 2, kLeastFinalistEpisodes)) /
                            tree.reach(tree.node_of(edge));
    finalists.push_back({edge, std::min(episodes / as_double(round), share)});
    share -= finalists.back().share;
  }
  return finalists;
}

void sweep(Tree& tree, std::span<const NodeId> nodes, const kernels::Workers& workers) {
  for_each_in_parallel(nodes, workers, [&](NodeId node) {
    if (tree.forced_action(node)) return;
    const double level = kSweepLevel * as_double(tree.node_visits(node) + 1) / tree.spec().actions;
    std::vector<double> weights;
    for (const EdgeId edge : tree.edges_of(node))
      weights.push_back(std::max(level - as_double(tree.visits(edge)[0]), 0.0));
    tree.policy().set(node, weights);
  });
}

}  // namespace tracegap::histories
