// The one recursion behind every measure: a step's reward, plus each branch's weight times its
// value.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "host/model/accumulator.hpp"
#include "host/model/align.hpp"
#include "tracegap/exact.hpp"

namespace tracegap {

inline constexpr double kInfinite = std::numeric_limits<double>::infinity();
/// Equivalent models leave rewards near 1e-32, and real differences go down to about this.
inline constexpr double kFinest = 1e-12;
/// How far rounding and merging move a probability in a step, as a share of it or, in a PSR, of its
/// largest term.
inline constexpr double kStepError = 1e-13;

/// Total variation is 1 less the sum over traces of the smaller probability. Its reward is what a
/// step takes from that sum, and depends on the history's `odds`: its probability in the first
/// system over that in the second. The other measures leave the odds at 1.
class Scoring {
 public:
  struct Term {
    double reward;
    double weight;
  };

  Scoring(const AlignedPair& pair, TraceMeasure measure, double gamma);

  [[nodiscard]] TraceMeasure measure() const { return measure_; }
  [[nodiscard]] bool needs_odds() const { return measure_ == TraceMeasure::kTotalVariation; }
  /// No value is greater.
  [[nodiscard]] double most() const;
  /// The value's bound where no trace's probabilities differ by more than `kTraceTolerance`.
  [[nodiscard]] double most_if_agreeing(bool proved) const;
  /// Widens bounds from a search of this depth by what `kStepError` can do to them.
  [[nodiscard]] Estimate widened(double lower, double upper, u32 depth) const;

  /// What one observation adds to a step at this depth.
  [[nodiscard]] Term term(double p1, double p2, double odds, u32 depth) const {
    if (measure_ == TraceMeasure::kDivergence)
      return {(p1 - p2) * (p1 - p2), (depth == 0 && reset_step_ ? 1 : gamma_) * p1 * p2};
    if (measure_ == TraceMeasure::kKullbackLeibler) return {information(p1, p2), p2 > 0 ? p1 : 0};
    const double lighter = odds <= 1 ? p1 : p2;
    const double heavier = odds <= 1 ? p2 / odds : p1 * odds;
    return {std::max(lighter - heavier, 0.0), std::min(lighter, heavier)};
  }

  [[nodiscard]] double odds_after(double odds, double p1, double p2) const {
    constexpr double kLongestOdds = 1e300;
    return needs_odds() ? std::clamp(odds * (p1 / p2), 1 / kLongestOdds, kLongestOdds) : 1;
  }

 private:
  [[nodiscard]] double rounding_margin(double value, u32 depth) const;

  /// p1 log(p1 / p2) - p1 + p2, which adds up to the same, and is never negative.
  [[nodiscard]] double information(double p1, double p2) const {
    if (p2 == 0) return p1 > rounded_zero_ ? kInfinite : 0;
    if (p1 == 0) return p2;
    const double gap = p1 - p2;
    const double log_ratio =
        std::abs(gap) < p2 / 2 ? std::log1p(gap / p2) : std::log(p1) - std::log(p2);
    return std::max(p1 * log_ratio - gap, 0.0);
  }

  TraceMeasure measure_;
  double gamma_;
  bool reset_step_;
  double rounded_zero_;  ///< A PSR's chance of this much may stand for 0.
};

/// Whether the bounds are within this share of each other, with room left for `Scoring::widened`.
bool are_close(double lower, double upper, double tolerance);

/// KL came out infinite by this trace. Throws `Error` if that was only underflow.
void require_forbidden(const AlignedPair& pair, std::span<const IndexedStep> trace);

}  // namespace tracegap
