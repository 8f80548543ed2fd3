// The anytime-valid test that the systems differ.
#pragma once

#include <vector>

#include "host/estimate/tree.hpp"

namespace tracegap::estimate {

/// A gambler who bets, at each edge and in each round, on the differences that earlier rounds
/// hinted at. Against equivalent systems no bet gains on average, so the chance that the wealth
/// ever reaches 1/alpha is at most alpha.
class Evidence {
 public:
  /// Settles the bets on a round. Call it before the tree absorbs that round.
  void settle(const Tree& tree, const kernels::Counts& round, const kernels::Workers& workers);

  [[nodiscard]] double p_value() const;
  [[nodiscard]] double log_wealth() const { return log_wealth_; }

 private:
  /// For each edge, the log odds of a stake on it; NaN until its first bet.
  std::vector<float> log_odds_;
  u64 edges_backed_ = 0;
  double log_wealth_ = 0;
  double peak_log_wealth_ = 0;
};

}  // namespace tracegap::estimate
