#include "host/paper/learner.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "host/estimate/passes.hpp"

namespace tracegap::paper {

using estimate::as_double;
using estimate::Branch;
using estimate::Tree;

// Equation 2: 2 where the originals disagree, less 1 for each clone that strays.
double Learner::action_value(const Tree& tree, u32 edge) const {
  const double discount = tree.shape().reset_step && edge == 0 ? 1 : gamma_;
  double sum = -as_double(tree.visits(edge)[1]);
  tree.for_each_branch(edge, [&](const Branch& branch) {
    if (branch.observation == dead_) sum += 2 * as_double(branch.seen[0]);
    if (branch.child != estimate::kNoChild)
      sum += discount * as_double(branch.seen[0]) * entries_[branch.child].value;
  });
  return sum / as_double(tree.visits(edge)[0]);
}

void Learner::update_node(Tree& tree, u32 node) {
  constexpr double kExploration = 0.1;
  thread_local std::vector<double> weights;
  thread_local Tree::PolicyScratch scratch;
  const u32 actions = tree.shape().actions;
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
  tree.set_policy(node, weights, scratch);
}

void Learner::update(Tree& tree, const kernels::Workers& workers) {
  entries_.resize(tree.nodes());
  for (auto level = tree.levels().rbegin(); level != tree.levels().rend(); ++level) {
    workers.for_ranges(
        level->size(), estimate::kTaskNodes, [&](std::size_t begin, std::size_t end, std::size_t) {
          for (const u32 node : std::span(*level).subspan(begin, end - begin)) {
            const u64 visits = tree.node_visits(node);
            entries_[node].fresh = std::exchange(entries_[node].visits, visits) != visits;
            if (entries_[node].fresh) update_node(tree, node);
          }
        });
  }
}

void Learner::grow(Tree& tree, const kernels::Workers& workers) const {
  using Sprout = std::pair<u32, u32>;
  const auto sprouts =
      estimate::gather_from_nodes<Sprout>(tree, workers, [&](u32 node, std::vector<Sprout>& found) {
        if (!entries_[node].fresh || tree.node(node).depth + 1 >= tree.shape().horizon) return;
        for (u32 edge = tree.edge(node, 0); edge < tree.edge(node + 1, 0); ++edge) {
          tree.for_each_branch(edge, [&](const Branch& branch) {
            if (branch.observation != dead_ && branch.seen[0] > 0 &&
                branch.child == estimate::kNoChild) {
              found.emplace_back(edge, branch.observation);
            }
          });
        }
      });
  for (const auto& [edge, observation] : sprouts) tree.ensure_child(edge, observation);
}

}  // namespace tracegap::paper
