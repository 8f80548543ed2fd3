// Bounds on the divergence and on the total variation of whole traces, from a tree's counts. They
// hold at all times.
//
// The upper bound need hold only along the best tester, which is fixed though unknown. So its level
// is split among the steps, and among a step's histories by their chances, but not among actions.
// The lower bound picks its tester by the counts, and is split among the actions too.
// The two measures read the same bounds on chances, so neither adds to the other's risk.
#pragma once

#include <span>
#include <vector>

#include "host/methods/closeness/chance_bounds.hpp"
#include "host/methods/tree/tree.hpp"
#include "host/stats/ledger.hpp"
#include "host/stats/reward.hpp"

namespace tracegap::closeness {

using stats::kMostDivergence;

/// The chance that each bound ever fails.
struct Risks {
  stats::Ledger lower;
  stats::Ledger upper;
};

/// Of a node, or of taking an action there.
struct ValueBounds {
  double lower = 0;
  double upper = kMostDivergence;
  /// Too high by the noise of the luckiest actions.
  double estimate = 0;
  /// Of the rewards that stand out from their noise. It only steers.
  double cautious = 0;
  BoundPair variation{0, 1};
  /// An upper bound on 1 less the sum over traces of the root of their two probabilities. Its noise
  /// adds up more slowly over steps than that of the variation.
  double hellinger = 1;
};

class TreeBounds {
 public:
  /// The tree must outlive this.
  TreeBounds(const Tree& tree, double gamma, const Risks& risks)
      : tree_(tree), gamma_(gamma), risks_(risks) {}

  /// A scripted tree needs a single worker.
  void update(const kernels::Workers& workers);

  [[nodiscard]] const ValueBounds& at(NodeId node) const { return nodes_[node].value; }
  /// A node that is newer than the latest update has no knowledge.
  [[nodiscard]] ValueBounds at(EdgeId edge) const {
    return edge.value < edges_.size() ? edges_[edge] : ValueBounds();
  }
  /// The action with the best lower bound, or else the best estimate.
  [[nodiscard]] EdgeId best_edge(NodeId node) const;
  /// The gap that adds most to the lower bound, which must be positive.
  [[nodiscard]] BranchId surest_gap() const;

  /// The most that a step's upper bound allows for, as `EdgeConfidence` takes it.
  [[nodiscard]] double root_surprise() const;

 private:
  /// What one of the bounds passes down to a node.
  struct Passage {
    double surprise;
    /// Bounds the discounted chance that both systems come here from the parent. With 0, the
    /// parent does not read this node.
    double weight;
  };
  struct Node {
    Passage lower{};
    Passage upper{};
    /// What the parent's other bounds multiply this node's by.
    double overlap_high = 0;
    double affinity_high = 0;
    double chance_low = 0;
    /// Of the step to here, by the confidence of the lower bound.
    BoundPair gap{0, 0};
    ValueBounds value{};
  };

  [[nodiscard]] bool is_readable(EdgeId edge) const;
  [[nodiscard]] EdgeConfidence confidence_for_lower(EdgeId edge) const;
  // These give an edge's own share, and pass the rest down to its children.
  void own_upper(EdgeId edge, ValueBounds& value);
  void own_lower(EdgeId edge, ValueBounds& value);
  void estimate(EdgeId edge, ValueBounds& value) const;
  void add_children(NodeId node);

  const Tree& tree_;
  double gamma_;
  Risks risks_;
  ByNode<Node> nodes_;
  kernels::IndexedArray<EdgeId, ValueBounds> edges_;
};

}  // namespace tracegap::closeness
