// What the counts of each edge come to. An edge is read once when it changes, so that the learner,
// the test and growth can pass over most edges without reading their slots.
#pragma once

#include <vector>

#include "host/methods/tree/tree.hpp"

namespace tracegap::histories {

/// All 0 until the edge has clones.
struct EdgeSummary {
  float reward;
  float variance;
  /// The largest squared z-score of an observation's gap.
  float hint;
  /// Of the observations with no child: the most visits by both systems, and the greatest chance
  /// that both show one.
  float childless_visits;
  float childless_both;
  bool has_children;
  /// Whether it has shown more than one observation.
  bool varies;
};

class EdgeSummaries {
 public:
  explicit EdgeSummaries(double gamma) : gamma_(gamma) {}

  /// Reads the edges that have changed since the last call.
  void update(Tree& tree, const kernels::Workers& workers);

  [[nodiscard]] double gamma() const { return gamma_; }
  /// What the last `update` read, in ascending order.
  [[nodiscard]] const std::vector<EdgeId>& changed_edges() const { return changed_edges_; }
  [[nodiscard]] const std::vector<NodeId>& changed_nodes() const { return changed_nodes_; }

  /// The discounted chance that both systems take a node's last step, given its parent edge.
  [[nodiscard]] double step_weight(NodeId node) const { return step_weights_[node]; }
  /// What a node's value is multiplied by on its way to the root, as of its last change.
  [[nodiscard]] double weight(NodeId node) const { return weights_[node]; }

  /// As of the last `update`.
  [[nodiscard]] const EdgeSummary& operator[](EdgeId edge) const {
    static constexpr EdgeSummary kUnvisited{};
    return edge.value < summaries_.size() ? summaries_[edge] : kUnvisited;
  }

 private:
  EdgeSummary summarise(const Tree& tree, EdgeId edge);

  double gamma_;
  PagedBy<EdgeId, EdgeSummary> summaries_;
  PagedBy<NodeId, double> step_weights_;
  PagedBy<NodeId, double> weights_;
  std::vector<EdgeId> changed_edges_;
  std::vector<NodeId> changed_nodes_;
};

}  // namespace tracegap::histories
