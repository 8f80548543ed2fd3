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
  void settle(double gap) { pay(std::isnan(gap) ? 0 : std::tanh(gap / 2)); }
  /// From -1 to 1, with a mean of at most 0 for equal systems.
  void pay(double payoff) {
    // Near the largest double, and past the smallest p-value.
    constexpr double kLargest = 1e305;
    for (std::size_t i = 0; i < kStakes.size(); ++i) {
      const double factor = 1 + kStakes[i] * payoff;
      wealths_[i] = std::min(wealths_[i] * factor, kLargest);
      gains_[i] = std::clamp(gains_[i] * factor, 1.0, kLargest);
    }
  }

  [[nodiscard]] double log_wealth() const {
    return std::log(std::reduce(wealths_.begin(), wealths_.end()));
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

  std::array<double, kStakes.size()> wealths_ = kShares;
  std::array<double, kStakes.size()> gains_{1, 1, 1, 1, 1};
};

}  // namespace tracegap::transitions
