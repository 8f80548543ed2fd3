#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace tracegap::transitions {

/// Bets on one score. For equal systems the gap between a pair's scores is symmetric about 0, so
/// `1 + stake * tanh(gap / 2)` has mean 1, and the wealth, a mixture over stakes, is an e-value.
class PairBets {
 public:
  /// It holds back this part of its wealth, and stakes it little by little. So a score that was
  /// wrong for long has still something to bet once it has learnt.
  explicit PairBets(double reserve = 0) : reserve_(reserve) {
    for (double& wealth : wealths_) wealth *= 1 - reserve;
  }

  void settle(double gap) {
    // Near the largest double, and past the smallest p-value.
    constexpr double kLargest = 1e305;
    const double payoff = std::isnan(gap) ? 0 : std::tanh(gap / 2);
    // The reserve falls as the root of the pairs.
    const double released = reserve_ / (2 * ++age_);
    reserve_ -= released;
    for (std::size_t i = 0; i < kStakes.size(); ++i) {
      const double factor = 1 + kStakes[i] * payoff;
      wealths_[i] = std::min((wealths_[i] + released * kShares[i]) * factor, kLargest);
      gains_[i] = std::clamp(gains_[i] * factor, 1.0, kLargest);
    }
  }

  [[nodiscard]] double log_wealth() const {
    return std::log(std::reduce(wealths_.begin(), wealths_.end(), reserve_));
  }
  /// The log of the most that a stake has won since its lowest point.
  [[nodiscard]] double recent_gain() const { return std::log(std::ranges::max(gains_)); }

  /// The log of its wealth after so many pairs, if it were sure and right on each.
  static double best_case(double pairs) {
    return std::log(kShares.back()) + pairs * std::log1p(kStakes.back());
  }

 private:
  static constexpr std::array kStakes{0.04, 0.12, 0.3, 0.6, 0.95};
  /// A sure sign needs the fewest pairs, so a small share would cost it most.
  static constexpr std::array kShares{0.1, 0.1, 0.15, 0.25, 0.4};

  double reserve_;
  /// The pairs so far, and a start that keeps the first few from taking most of the reserve.
  double age_ = 100;
  std::array<double, kStakes.size()> wealths_ = kShares;
  std::array<double, kStakes.size()> gains_{1, 1, 1, 1, 1};
};

}  // namespace tracegap::transitions
