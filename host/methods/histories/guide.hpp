// What the models say, put to use in the tree.
#pragma once

#include <vector>

#include "host/methods/histories/exact_tree.hpp"
#include "host/methods/histories/learner.hpp"
#include "host/methods/tree/sequential_test.hpp"

namespace tracegap::histories {

/// Plants an exact tree's worthwhile histories in the tree, and bets there by the models' own
/// chances, which no bet can beat. The models only choose the actions and the bets, so the test is
/// as fair as any other, and the estimate still comes from held-out counts.
class Guide final : public SequentialTest {
 public:
  /// The tree must be new. All but the tree must outlive the guide.
  Guide(const ExactTree& known, Tree& tree, const EdgeSummaries& summaries,
        const kernels::Workers& workers);

  /// The planted edges, for the learner.
  [[nodiscard]] std::vector<KnownEdge> known_edges() const;
  /// The policy that gathers evidence fastest.
  [[nodiscard]] std::span<const EdgeId> route() const { return route_; }
  /// What an episode on the route adds to the log e-value, roughly.
  [[nodiscard]] double evidence_rate() const { return known_.worth(ExactTree::kEvidence); }

  double update(const RoundData& round) override;
  [[nodiscard]] std::optional<Finding> finding(const CountedTree& tree,
                                               const SystemPair& systems) const override;

 private:
  void plant_children(Tree& tree, kernels::IndexRange<NodeId> parents);
  [[nodiscard]] const ExactTree::Choice& choice_at(EdgeId edge) const {
    return known_.choice(twins_[NodeId(edge.value / actions_)], edge.value % actions_);
  }
  [[nodiscard]] kernels::IndexRange<EdgeId> planted_edges() const {
    return {0, static_cast<u32>(twins_.size()) * actions_};
  }

  const ExactTree& known_;
  const EdgeSummaries& summaries_;
  const kernels::Workers& workers_;
  u32 actions_;
  /// The exact tree's node for each of the tree's first nodes.
  ByNode<u32> twins_{0};
  std::vector<EdgeId> route_;
  double log_wealth_ = 0;
};

}  // namespace tracegap::histories
