// Value aggregation for the tree MDP, and the policy that explores it.
#pragma once

#include <span>
#include <vector>

#include "host/methods/histories/advice.hpp"
#include "host/methods/histories/edge_summaries.hpp"

namespace tracegap::histories {

/// Its values lean towards lucky actions. They steer the search, and are never reported.
class Learner {
 public:
  struct ActionValue {
    double value = 0;
    double variance = 0;
    u32 action = 0;
    /// Of a node's best action: how far it is surely ahead of the mean of all.
    float lead = 0;
  };

  /// `known` are the tree's first edges. Both must outlive the learner.
  Learner(Tree& tree, double gamma, std::span<const KnownEdge> known = {});

  /// Backs values up through the nodes whose counts have grown enough to matter, and sets their
  /// policies. `episodes` of the `budget` for learning have been spent.
  void update(u64 episodes, u64 budget, const kernels::Workers& workers);

  [[nodiscard]] const ActionValue& root() const { return values_[kRoot]; }
  [[nodiscard]] EdgeId best_edge(NodeId node) const {
    const u32 best = node.value < values_.size() ? values_[node].action : 0;
    return tree_.edge(node, tree_.forced_action(node).value_or(best));
  }
  /// `update` keeps them up to date.
  [[nodiscard]] EdgeSummaries& summaries() { return summaries_; }

 private:
  [[nodiscard]] ActionValue judge(EdgeId edge) const;
  void back_up(NodeId node, std::optional<double> uniform_share);
  [[nodiscard]] std::span<double> votes_at(NodeId node);

  Tree& tree_;
  std::span<const KnownEdge> known_;
  EdgeSummaries summaries_;
  ByNode<ActionValue> values_;
  /// When each node was last backed up.
  ByNode<u64> visits_;
  /// By last step and action, the leads that the action has anywhere in the tree. One step recurs
  /// under many histories, so this guides the search where a node's own counts are silent.
  std::vector<double> votes_;
};

}  // namespace tracegap::histories
