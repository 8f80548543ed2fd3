// The test that reads the tree's counts.
#pragma once

#include <vector>

#include "host/tree/evidence.hpp"

namespace tracegap::estimate {

/// A gambler who bets, at each edge and in each round, on the differences that earlier rounds
/// hinted at. Against equivalent systems no bet gains on average, so the wealth is an e-value.
class BettingTest final : public SequentialTest {
 public:
  /// `gamma` only ranks findings. `workers` must outlive the test.
  BettingTest(double gamma, const kernels::Workers& workers) : gamma_(gamma), workers_(workers) {}

  double update(const RoundData& round) override;
  [[nodiscard]] std::optional<Finding> finding(const CountedTree& tree,
                                               const SystemPair& systems) const override;

 private:
  double gamma_;
  const kernels::Workers& workers_;
  /// For each edge, the log odds of a stake on it; NaN until its first bet.
  kernels::IndexedArray<EdgeId, float> log_odds_;
  u64 edges_backed_ = 0;
  double log_wealth_ = 0;
};

}  // namespace tracegap::estimate
