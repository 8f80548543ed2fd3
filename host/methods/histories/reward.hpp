// The reward at one edge, sum (p1 - p2)^2, from its counts.
#pragma once

#include <algorithm>

#include "host/methods/tree/counted_tree.hpp"

namespace tracegap::histories {

/// A process needs a clone: another of its system with the same history.
inline bool has_clones(const Totals& visits) {
  return visits[0] >= 2 && visits[1] >= 2;
}

/// Sums over an edge's observations, of the two systems' rates. `Real` may be a vector.
template <class Real>
struct RateSums {
  /// `pooled` is the rate of both systems together.
  void add(Real p1, Real p2, Real pooled) {
    const Real gap = p1 - p2;
    gap_squared += gap * gap;
    spread1 += p1 * (1 - p1);
    spread2 += p2 * (1 - p2);
    pooled_gap += pooled * gap;
    pooled_gap_squared += pooled * gap * gap;
    pooled_squared += pooled * pooled;
    pooled_cubed += pooled * pooled * pooled;
  }

  Real gap_squared{};
  Real spread1{};
  Real spread2{};
  Real pooled_gap{};
  Real pooled_gap_squared{};
  Real pooled_squared{};
  Real pooled_cubed{};
};

/// Takes an edge's observations one by one, or their sums at once. The edge must have clones.
class RewardSums {
 public:
  explicit RewardSums(const Totals& visits, const RateSums<double>& sums = {})
      : n1_(as_double(visits[0])),
        n2_(as_double(visits[1])),
        per1_(1 / n1_),
        per2_(1 / n2_),
        sums_(sums) {}

  struct Rates {
    double first;
    double second;
  };

  Rates add(const Totals& seen) {
    const Rates rates{as_double(seen[0]) * per1_, as_double(seen[1]) * per2_};
    sums_.add(rates.first, rates.second, as_double(seen[0] + seen[1]) / (n1_ + n2_));
    return rates;
  }

  /// Unbiased: the paper's reward averaged over every valid choice of clones. Written as the
  /// squared gap less its noise, which does not cancel badly when the systems are close.
  [[nodiscard]] double reward() const {
    return sums_.gap_squared - sums_.spread1 / (n1_ - 1) - sums_.spread2 / (n2_ - 1);
  }

  /// The variance of `reward` if the systems agree here.
  [[nodiscard]] double null_variance() const {
    const double squares = sums_.pooled_squared;
    const double spread = squares - 2 * sums_.pooled_cubed + squares * squares;
    return 2 * std::max(spread, 0.0) * resolution() * resolution();
  }

  /// What a real difference adds to that.
  [[nodiscard]] double signal_variance() const {
    if (reward() <= 0 || sums_.gap_squared == 0) return 0;
    const double spread =
        std::max(sums_.pooled_gap_squared - sums_.pooled_gap * sums_.pooled_gap, 0.0);
    return 4 * spread * resolution() * reward() / sums_.gap_squared;
  }

  /// The order of the smallest reward that these counts can show.
  [[nodiscard]] double resolution() const { return per1_ + per2_; }

 private:
  double n1_;
  double n2_;
  double per1_;
  double per2_;
  RateSums<double> sums_;
};

}  // namespace tracegap::histories
