// The one recursion behind every measure: a step's reward, plus each branch's weight times its
// value.
#pragma once

#include <cmath>

#include "kernels/portability.hpp"

namespace tracegap::kernels::beliefs {

/// Below this, a reward is rounding.
inline constexpr double kLeastReward = 1e-24;

/// `std::max` and `std::min` are the host's alone.
template <class T>
TRACEGAP_HOST_DEVICE T larger(T a, T b) {
  return a < b ? b : a;
}
template <class T>
TRACEGAP_HOST_DEVICE T smaller(T a, T b) {
  return b < a ? b : a;
}

/// `kEvidence` is about what an episode adds to the log e-value of a test by sampling. It weighs a
/// history by its chance, where the divergence weighs it by the square.
enum class Objective { kDivergence, kTotalVariation, kKullbackLeibler, kEvidence };

struct Term {
  double reward;
  double weight;
};

/// Total variation is 1 less the sum over traces of the smaller probability, and its reward is what
/// a step takes from that sum. That and the evidence depend on the history's `odds`: its
/// probability in the first system over that in the second. The others leave the odds at 1.
struct Scorer {
  Objective kind;
  bool reset_step;
  double gamma;
  double rounded_zero;  ///< A PSR's chance of this much may stand for 0.

  [[nodiscard]] TRACEGAP_HOST_DEVICE bool needs_odds() const {
    return kind == Objective::kTotalVariation || kind == Objective::kEvidence;
  }

  [[nodiscard]] TRACEGAP_HOST_DEVICE double discount(u32 depth) const {
    return depth == 0 && reset_step ? 1 : gamma;
  }

  [[nodiscard]] TRACEGAP_HOST_DEVICE static Term divergence(double p1, double p2, double discount) {
    return {(p1 - p2) * (p1 - p2), discount * p1 * p2};
  }

  /// What one observation adds to a step at this depth.
  [[nodiscard]] TRACEGAP_HOST_DEVICE Term term(double p1, double p2, double odds, u32 depth) const {
    if (kind == Objective::kDivergence) return divergence(p1, p2, discount(depth));
    if (kind == Objective::kKullbackLeibler) return {information(p1, p2), p2 > 0 ? p1 : 0};
    const double lighter = odds <= 1 ? p1 : p2;
    const double heavier = odds <= 1 ? p2 / odds : p1 * odds;
    const double weight = smaller(lighter, heavier);
    if (kind == Objective::kTotalVariation) return {lighter - weight, weight};
    const double mixed = odds <= 1 ? p1 * odds + p2 : p1 + p2 / odds;
    return {mixed > 0 ? (p1 - p2) * (p1 - p2) / mixed : 0, weight};
  }

  [[nodiscard]] TRACEGAP_HOST_DEVICE double odds_after(double odds, double p1, double p2) const {
    constexpr double kLongestOdds = 1e300;
    return needs_odds() ? smaller(larger(odds * (p1 / p2), 1 / kLongestOdds), kLongestOdds) : 1;
  }

  /// p1 log(p1 / p2) - p1 + p2, which adds up to the same, and is never negative.
  [[nodiscard]] TRACEGAP_HOST_DEVICE double information(double p1, double p2) const {
    if (p2 == 0) return p1 > rounded_zero ? HUGE_VAL : 0;
    if (p1 == 0) return p2;
    const double gap = p1 - p2;
    const double log_ratio =
        std::fabs(gap) < p2 / 2 ? std::log1p(gap / p2) : std::log(p1) - std::log(p2);
    return larger(p1 * log_ratio - gap, 0.0);
  }
};

}  // namespace tracegap::kernels::beliefs
