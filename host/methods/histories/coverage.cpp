#include "host/methods/histories/coverage.hpp"

#include <algorithm>

#include "host/methods/histories/reward.hpp"

namespace tracegap::histories {
namespace {

constexpr double kNearlyAll = 0.99;

double pooled_rate(const Totals& seen, const Totals& visits) {
  return as_double(seen[0] + seen[1]) / as_double(visits[0] + visits[1]);
}

}  // namespace

// Follows a tester who acts at random, level by level, for as long as it keeps to tried edges.
Covered covered_by(const CountedTree& tree) {
  const TreeSpec& spec = tree.spec();
  const bool may_end_early = spec.ends || tree.is_scripted();
  ByNode<double> chance_of_each_edge(tree.node_count());
  double ended = 0;
  double tried = 0;
  u32 full_steps = 0;
  u32 steps = 0;
  for (const std::vector<NodeId>& level : tree.levels()) {
    tried = ended;
    for (const NodeId node : level) {
      double chance = 1;
      if (node != kRoot) {
        const BranchId step{tree.node(node).parent_edge, tree.node(node).observation};
        if (!has_clones(tree.visits(step.edge))) continue;
        chance = chance_of_each_edge[tree.parent_of(node)] *
                 pooled_rate(tree.find(step).value_or(Branch{}).seen, tree.visits(step.edge));
      }
      if (!tree.forced_action(node)) chance /= spec.actions;
      chance_of_each_edge[node] = chance;
      for (const EdgeId edge : tree.edges_of(node)) {
        if (!has_clones(tree.visits(edge))) continue;
        tried += chance;
        if (!may_end_early || tree.is_last_step(node)) continue;
        tree.for_each_branch(edge, [&](const Branch& branch) {
          if (branch.child == kNoChild && branch.seen != Totals{} &&
              !tree.may_go_on({edge, branch.observation})) {
            ended += chance * pooled_rate(branch.seen, tree.visits(edge));
          }
        });
      }
    }
    ++steps;
    if (tried >= kNearlyAll) full_steps = steps;
  }
  const double share = std::min(steps == spec.horizon ? tried : ended, 1.0);
  if (share >= kNearlyAll) full_steps = spec.horizon;
  return {share, spec.reset_step && full_steps > 0 ? full_steps - 1 : full_steps};
}

}  // namespace tracegap::histories
