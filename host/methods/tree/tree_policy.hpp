// The tester's chances of each action at each node, in the form that episodes draw from.
#pragma once

#include <span>
#include <vector>

#include "host/methods/tree/tree_shape.hpp"
#include "host/systems/model/alias_table.hpp"

namespace tracegap {

class TreePolicy {
 public:
  /// Changes are marked with the value that `clock` then has. Both must outlive the policy.
  TreePolicy(const TreeShape& shape, const u32& clock);

  /// Takes a weight for each action. Threads may set different nodes.
  void set(NodeId node, std::span<const double> weights);
  /// By action, how many of the 2^32 random words choose it.
  void count_words(NodeId node, std::vector<u64>& words) const;
  [[nodiscard]] std::vector<double> probabilities(NodeId node) const;

 private:
  friend class Tree;

  /// Marks the node as changed.
  [[nodiscard]] std::span<kernels::Column> columns_of(NodeId node);
  /// Makes room for the shape's new nodes.
  void fit();
  /// Gives a new node its forced action, or else all alike.
  void start(NodeId node);
  /// A draw also gives the row of the action's edge, so it must follow when rows move.
  void follow_rows(NodeId node);

  const TreeShape& shape_;
  const u32& clock_;
  PagedBy<EdgeId, kernels::Column> choices_;
  PagedBy<NodeId, u32> changed_at_;
  std::vector<kernels::Column> uniform_;
  /// The first word of each column, then 2^32.
  std::vector<u64> column_starts_{0};
};

}  // namespace tracegap
