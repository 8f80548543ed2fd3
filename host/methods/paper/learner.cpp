#include "host/methods/paper/learner.hpp"

#include <algorithm>
#include <limits>

#include "host/methods/tree/passes.hpp"

namespace tracegap::paper {

// Equation 2: 2 where the originals disagree, less 1 for each clone that strays.
double MeanLearner::action_value(const Tree& tree, EdgeId edge) const {
  const double discount = tree.discount(tree.node_of(edge), gamma_);
  double sum = -as_double(tree.visits(edge)[1]);
  tree.for_each_branch(edge, [&](const Branch& branch) {
    if (branch.observation == dead_) sum += 2 * as_double(branch.seen[0]);
    if (branch.child != kNoChild)
      sum += discount * as_double(branch.seen[0]) * entries_[branch.child].value;
  });
  return sum / as_double(tree.visits(edge)[0]);
}

void MeanLearner::update_node(Tree& tree, NodeId node) {
  constexpr double kExploration = 0.1;  // The usual epsilon, since the paper names none.
  thread_local std::vector<double> weights;
  const u32 actions = tree.spec().actions;
  Entry& entry = entries_[node];
  entry.value = -std::numeric_limits<double>::infinity();
  weights.assign(actions, 0);
  for (u32 action = 0; action < actions; ++action) {
    if (tree.visits(tree.edge(node, action))[0] == 0) {
      weights[action] = 1;
    } else if (const double value = action_value(tree, tree.edge(node, action));
               value > entry.value) {
      entry.value = value;
      entry.action = action;
    }
  }
  if (tree.forced_action(node)) return;
  if (std::ranges::max(weights) == 0) {
    weights.assign(actions, kExploration / actions);
    weights[entry.action] += 1 - kExploration;
  }
  tree.policy().set(node, weights);
}

void MeanLearner::update(Tree& tree, const kernels::Workers& workers) {
  entries_.resize(tree.node_count());
  changed_ = tree.take_changed_edges();
  for_nodes_upwards(tree, nodes_of(tree, changed_), workers,
                    [&](NodeId node) { update_node(tree, node); });
}

void MeanLearner::grow(Tree& tree, const kernels::Workers& workers) const {
  const auto find_branches = [&](EdgeId edge, std::vector<BranchId>& found) {
    if (tree.is_last_step(tree.node_of(edge))) return;
    tree.for_each_branch(edge, [&](const Branch& branch) {
      if (branch.observation != dead_ && branch.seen[0] > 0 && branch.child == kNoChild)
        found.push_back({edge, branch.observation});
    });
  };
  tree.add_children(gather<BranchId>(changed_, workers, find_branches), workers);
}

}  // namespace tracegap::paper
