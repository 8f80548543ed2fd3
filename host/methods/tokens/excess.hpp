// The test of what rounding can explain: of a token past a cut, a gap or a parting.
#pragma once

#include <algorithm>
#include <array>

#include "host/stats/e_process.hpp"
#include "host/stats/mixture.hpp"
#include "host/stats/tally.hpp"

namespace tracegap::tokens {

/// Rounding seldom moves a logit by the tolerance, more seldom by three times that, and never by
/// ten times.
class Excesses {
 public:
  static constexpr std::array kTolerances{1.0, 3.0, 10.0};

  /// Takes a token that is past so many of `kTolerances`. Rounding could take it past each with
  /// these chances.
  void add(std::size_t level, const std::array<double, 3>& allowed) {
    for (std::size_t i = 0; i < tallies_.size(); ++i)
      tallies_[i] += stats::Tally::of_draws(level > i ? 1 : 0, 1, allowed[i]);
    is_refuted_ = is_refuted_ || (level == kTolerances.size() && allowed.back() == 0);
  }

  [[nodiscard]] double log_wealth() const {
    if (is_refuted_) return -2 * std::log(stats::kSmallestPValue);
    stats::Mixture levels;
    for (const stats::Tally& tally : tallies_) {
      if (tally.excess > 0) levels.add(1.0 / kTolerances.size(), tally.log_mixed_wealth());
    }
    return levels.log_wealth();
  }

  static std::size_t level_of(double gap, double tolerance) {
    return std::ranges::count_if(kTolerances,
                                 [&](double times) { return gap > times * tolerance; });
  }

 private:
  std::array<stats::Tally, kTolerances.size()> tallies_{};
  bool is_refuted_ = false;
};

/// A token that is past a cut, or is not the greedy one.
inline constexpr std::array kAllowedPastACut{0.005, 0.0005, 0.0};
/// Of the tolerance, by how much rounding may move log-probabilities on the whole.
inline constexpr double kDriftShare = 0.1;
/// That of single precision.
inline constexpr double kLeastTolerance = 1e-3;

}  // namespace tracegap::tokens
