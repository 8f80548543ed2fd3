// The reward at one edge, sum (p1 - p2)^2, from its counts.
#pragma once

#include <algorithm>

#include "host/tree/tree.hpp"

namespace tracegap::estimate {

/// A process needs a clone: another of its system with the same history.
inline bool has_clones(const Totals& visits) {
  return visits[0] >= 2 && visits[1] >= 2;
}

/// Takes an edge's observations one by one. The edge must have clones.
class RewardSums {
 public:
  explicit RewardSums(const Totals& visits)
      : n1_(as_double(visits[0])),
        n2_(as_double(visits[1])),
        per1_(1 / n1_),
        per2_(1 / n2_),
        share1_(n1_ / (n1_ + n2_)) {}

  struct Rates {
    double first;
    double second;
  };

  Rates add(const Totals& seen) {
    const double p1 = as_double(seen[0]) * per1_;
    const double p2 = as_double(seen[1]) * per2_;
    const double gap = p1 - p2;
    const double pooled = p2 + share1_ * gap;
    gap_squared_ += gap * gap;
    spread1_ += p1 * (1 - p1);
    spread2_ += p2 * (1 - p2);
    pooled_gap_ += pooled * gap;
    pooled_gap_squared_ += pooled * gap * gap;
    pooled_squared_ += pooled * pooled;
    pooled_cubed_ += pooled * pooled * pooled;
    return {p1, p2};
  }

  /// Unbiased: the paper's reward averaged over every valid choice of clones. Written as the
  /// squared gap less its noise, which does not cancel badly when the systems are close.
  [[nodiscard]] double reward() const {
    return gap_squared_ - spread1_ / (n1_ - 1) - spread2_ / (n2_ - 1);
  }

  /// The variance of `reward` if the systems agree here.
  [[nodiscard]] double null_variance() const {
    const double spread = pooled_squared_ - 2 * pooled_cubed_ + pooled_squared_ * pooled_squared_;
    return 2 * std::max(spread, 0.0) * resolution() * resolution();
  }

  /// What a real difference adds to that.
  [[nodiscard]] double signal_variance() const {
    if (reward() <= 0) return 0;
    const double spread = std::max(pooled_gap_squared_ - pooled_gap_ * pooled_gap_, 0.0);
    return 4 * spread * resolution() * reward() / gap_squared_;
  }

  /// The order of the smallest reward that these counts can show.
  [[nodiscard]] double resolution() const { return per1_ + per2_; }

 private:
  double n1_;
  double n2_;
  double per1_;
  double per2_;
  double share1_;
  double gap_squared_ = 0;
  double spread1_ = 0;
  double spread2_ = 0;
  double pooled_gap_ = 0;
  double pooled_gap_squared_ = 0;
  double pooled_squared_ = 0;
  double pooled_cubed_ = 0;
};

}  // namespace tracegap::estimate
