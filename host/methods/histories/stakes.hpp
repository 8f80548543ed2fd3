// How a gambler divides its wealth among bets.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "host/methods/tree/sequential_test.hpp"

namespace tracegap::histories {

/// An observation is a hint when its squared z-score passes this. Only the gap beyond it is bet on.
inline constexpr double kHint = 1.5;

/// Stakes that grow where their bets have won.
class Stakes {
 public:
  /// The more are backed, the less a weak hint at another could ever pay.
  [[nodiscard]] double opening_hint() const { return kHint + std::log1p(as_double(backed_)); }

  /// The log odds of one more stake. They shrink just fast enough that their sum stays small over
  /// any number. That sum is the most that all false hints together can take from the log wealth.
  float open() {
    const double rank = as_double(++backed_);
    return static_cast<float>(-std::log(rank * (1 + std::log(rank))));
  }

  /// Staking the share s = odds / (1 + odds) multiplies the wealth by 1 - s + s * E.
  void settle(float& log_odds, double log_e_value) {
    log_wealth_ += softplus(log_odds + log_e_value) - softplus(log_odds);
    log_odds += static_cast<float>(log_e_value);
  }

  [[nodiscard]] double log_wealth() const { return log_wealth_; }

 private:
  /// log(1 + e^x)
  static double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

  u64 backed_ = 0;
  double log_wealth_ = 0;
};

}  // namespace tracegap::histories
