// The paper names no learning rule. This is the plainest: sample means backed up by the maximum.
#pragma once

#include <vector>

#include "host/methods/tree/tree.hpp"

namespace tracegap::paper {

/// Reads the counts of `kernels::run_paper_episode`.
class MeanLearner {
 public:
  MeanLearner(double gamma, u32 dead) : gamma_(gamma), dead_(dead) {}

  /// Backs values up, and sets policies that try each action once and are then 90% greedy.
  void update(Tree& tree, const kernels::Workers& workers);
  /// Adds every history that the last `update` found visited.
  void grow(Tree& tree, const kernels::Workers& workers) const;

  [[nodiscard]] double root_value() const { return entries_[kRoot].value; }
  [[nodiscard]] u32 best_action(NodeId node) const { return entries_[node].action; }

 private:
  struct Entry {
    double value = 0;
    u32 action = 0;
  };

  [[nodiscard]] double action_value(const Tree& tree, EdgeId edge) const;
  void update_node(Tree& tree, NodeId node);

  double gamma_;
  u32 dead_;
  ByNode<Entry> entries_;
  std::vector<EdgeId> changed_;
};

}  // namespace tracegap::paper
