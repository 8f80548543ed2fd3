// How often something came, against how often it would if the systems were equal.
#pragma once

#include <algorithm>
#include <cmath>

namespace tracegap::recorded {

/// Of a sum of independent trials, which binomial and hypergeometric counts both are.
struct Tally {
  /// `count` of `draws` showed what has this chance.
  static Tally of_draws(double count, double draws, double chance) {
    return {count - draws * chance, draws * chance, draws, draws * chance * (1 - chance)};
  }
  /// Of `all` draws, `first` were the first side's and `shown` showed it. `count` were both.
  static Tally of_shares(double count, double shown, double first, double all);

  Tally& operator+=(const Tally& other) {
    excess += other.excess;
    expected += other.expected;
    trials += other.trials;
    variance += other.variance;
    return *this;
  }

  /// A z-score that a rare event cannot inflate.
  [[nodiscard]] double squared_surprise() const {
    return excess == 0 ? 0 : excess * excess / (variance + std::abs(excess) / 3);
  }
  /// The log of an e-value that bets on an excess of the stake's sign.
  [[nodiscard]] double log_wealth(double stake) const;
  /// The same with the wealth spread over stakes of all sizes and both signs.
  [[nodiscard]] double log_mixed_wealth() const;

  double excess = 0;
  double expected = 0;
  double trials = 0;
  double variance = 0;
};

/// log(e^a + e^b)
inline double log_sum(double a, double b) {
  const double most = std::max(a, b);
  return std::isinf(most) ? most : most + std::log1p(std::exp(std::min(a, b) - most));
}

}  // namespace tracegap::recorded
