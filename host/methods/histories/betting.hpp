// The test that reads the tree's counts.
#pragma once

#include <vector>

#include "host/methods/histories/edge_summaries.hpp"
#include "host/methods/histories/stakes.hpp"

namespace tracegap::histories {

/// A gambler who bets, at each edge and in each round, on the differences that earlier rounds
/// hinted at. Against equivalent systems no bet gains on average, so the wealth is an e-value.
class BettingTest final : public SequentialTest {
 public:
  /// The summaries say where to bet, so they must never be ahead of the rounds. Both arguments must
  /// outlive the test.
  BettingTest(const EdgeSummaries& summaries, const kernels::Workers& workers)
      : summaries_(summaries), workers_(workers) {}

  double update(const RoundData& round) override;
  [[nodiscard]] std::optional<Finding> finding(const CountedTree& tree,
                                               const SystemPair& systems) const override;

 private:
  const EdgeSummaries& summaries_;
  const kernels::Workers& workers_;
  /// For each edge, the log odds of a stake on it. Empty until its first bet.
  PagedBy<EdgeId, std::optional<float>> log_odds_;
  Stakes stakes_;
};

}  // namespace tracegap::histories
