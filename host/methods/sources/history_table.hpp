#pragma once

#include <vector>

#include "host/methods/tree/tree_shape.hpp"
#include "host/systems/model/predictor.hpp"
#include "kernels/workers.hpp"

namespace tracegap {

/// A sampling table for a system whose predictions depend on the history alone. Its states are the
/// nodes of the tree, so every back end runs it like any other table.
class HistoryTable {
 public:
  /// `predictor` is that of `psr`, and must outlive the table.
  HistoryTable(const LinearDynamics& psr, const Predictor& predictor);

  /// Makes the tree pay for this table's memory, and keeps it within what a span can name.
  void limit(TreeSpec& spec) const;

  /// Adds the nodes that the tree has gained.
  void extend(const TreeShape& tree, const kernels::Workers& workers);

  /// Goes back to the root alone, for another tree.
  void restart();

  /// Valid until the next change.
  [[nodiscard]] kernels::SystemView view() const;

  /// The state that stands for a node.
  [[nodiscard]] u32 span_of(NodeId node) const;

 private:
  void fill(NodeId node);
  [[nodiscard]] std::span<kernels::Column> columns_of(NodeId node, u32 action);

  const Predictor& predictor_;
  u32 actions_;
  u32 width_;
  ByNode<Belief> beliefs_;
  /// By node and action, then one for the start.
  kernels::PagedArray<kernels::Column> columns_;
};

}  // namespace tracegap
