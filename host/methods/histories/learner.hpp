// Value aggregation for the tree MDP, and the policy that explores it.
#pragma once

#include <vector>

#include "host/methods/histories/action_votes.hpp"
#include "host/methods/histories/edge_summaries.hpp"
#include "host/methods/tree/tree.hpp"

namespace tracegap::histories {

/// What the models say of an edge.
struct KnownEdge {
  double reward;
  /// That of some policy which starts with the edge and stays among the known ones.
  double least_value;
};

/// Its values lean towards 0 and towards lucky actions. They steer the search, and are never
/// reported.
class Learner {
 public:
  explicit Learner(double gamma) : gamma_(gamma), summaries_(gamma) {}

  /// Takes all the edges of a new tree, in order.
  void know(const TreeShape& tree, std::vector<KnownEdge> edges);

  /// Backs values up through the nodes whose counts have grown enough to matter, and sets their
  /// policies. `episodes` of the `budget` for learning have been spent.
  void update(Tree& tree, u64 episodes, u64 budget, const kernels::Workers& workers);

  [[nodiscard]] double root_value() const { return values_.empty() ? 0 : values_[kRoot].value; }
  [[nodiscard]] double root_variance() const {
    return values_.empty() ? 0 : values_[kRoot].variance;
  }
  /// As of the last `update`.
  [[nodiscard]] const EdgeSummaries& summaries() const { return summaries_; }
  /// Brings the summaries up to date, and nothing else.
  void summarise(Tree& tree, const kernels::Workers& workers) { summaries_.update(tree, workers); }
  [[nodiscard]] u32 best_action(NodeId node) const {
    return node.value < values_.size() ? values_[node].action : 0;
  }

 private:
  /// A guess at the divergence before any count: typical of a model with one mistake in it.
  static constexpr double kFirstScale = 1e-3;

  struct ActionValue {
    double value = 0;
    double variance = 0;
    u32 action = 0;
  };
  struct Backup {
    u64 visits = 0;   ///< When the node was last backed up.
    double lead = 0;  ///< How far the best action was surely ahead of the others' mean.
  };
  struct Scratch;

  [[nodiscard]] ActionValue judge_action(const CountedTree& tree, NodeId node, u32 action) const;
  [[nodiscard]] ActionValue judge_by_counts(const CountedTree& tree, NodeId node, u32 action) const;
  void update_node(Tree& tree, NodeId node, Scratch& scratch);

  double gamma_;
  EdgeSummaries summaries_;
  /// Follows the root's value, slowly, so that one noisy round cannot move it far.
  double scale_ = kFirstScale;
  /// The size of reward that is expected at an edge before its counts are seen.
  double prior_ = 0;
  double uniform_share_ = 1;
  bool explores_ = true;
  ByNode<ActionValue> values_;
  ByNode<Backup> backups_;
  ActionVotes votes_;
  std::vector<KnownEdge> known_;
};

}  // namespace tracegap::histories
