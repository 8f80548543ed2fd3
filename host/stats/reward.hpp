// The divergence from counts: the unbiased reward of one step, and a tester's value with its
// interval.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "tracegap/compare.hpp"

namespace tracegap::stats {

inline constexpr double kMostDivergence = 2;

/// Sums over a step's observations, of the two systems' rates. `Real` may be a vector.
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

/// Estimates the sum over one step's observations of (p1 - p2)^2.
struct StepReward {
  /// Each system's: at least 2, or infinite where its rates are exact.
  std::array<double, 2> draws;
  RateSums<double> sums{};

  /// Takes the two rates of one observation.
  void add(double p1, double p2) { sums.add(p1, p2, p1 + (p2 - p1) / draws[0] / resolution()); }

  /// Unbiased: the paper's reward averaged over every valid choice of clones. Written as the
  /// squared gap less its noise, which does not cancel badly when the systems are close.
  [[nodiscard]] double mean() const {
    return sums.gap_squared - sums.spread1 / (draws[0] - 1) - sums.spread2 / (draws[1] - 1);
  }

  /// The variance of `mean` if the systems agree here.
  [[nodiscard]] double null_variance() const {
    const double squares = sums.pooled_squared;
    const double spread = squares - 2 * sums.pooled_cubed + squares * squares;
    return 2 * std::max(spread, 0.0) * resolution() * resolution();
  }

  /// The same with what the difference that it shows would add.
  [[nodiscard]] double variance() const {
    const double reward = mean();
    if (reward <= 0 || sums.gap_squared == 0) return null_variance();
    const double spread = sums.pooled_gap_squared - sums.pooled_gap * sums.pooled_gap;
    return null_variance() + 4 * std::max(spread, 0.0) * resolution() * reward / sums.gap_squared;
  }

  /// The order of the smallest reward that these draws can show.
  [[nodiscard]] double resolution() const { return 1 / draws[0] + 1 / draws[1]; }
};

/// Of a fixed tester, from some history on.
struct TesterValue {
  double mean = 0;
  double variance = 0;
  /// The weight of the histories where the tester goes on, but the counts do not.
  double unexplored = 0;
};

/// One observation of a step: each system's rate of it, and the value of what follows.
struct StepOutcome {
  std::array<double, 2> rates;
  TesterValue later{};
};

/// Backs a tester's value up through counts that had no part in choosing it, by the delta method.
/// The interval misses the value with a chance of about alpha, half on each side.
class ValueEstimator {
 public:
  explicit ValueEstimator(double alpha);

  /// `draws` are as in `StepReward`.
  [[nodiscard]] TesterValue back_up(std::array<double, 2> draws, double discount,
                                    const std::vector<StepOutcome>& outcomes) const;
  [[nodiscard]] Estimate interval(const TesterValue& value) const;

 private:
  double z_;
};

}  // namespace tracegap::stats
