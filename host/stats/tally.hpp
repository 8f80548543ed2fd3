// How often something came, against how often it would if the systems were equal.
#pragma once

#include <algorithm>
#include <cmath>

namespace tracegap::stats {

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
  /// The log of an e-value that bets on an excess of the stake's sign. It stays one if each
  /// trial's log-odds are off by up to `drift`.
  [[nodiscard]] double log_wealth(double stake, double drift = 0) const;
  /// The same with the wealth spread over stakes of all sizes and both signs.
  [[nodiscard]] double log_mixed_wealth(double drift = 0) const;

  double excess = 0;
  double expected = 0;
  double trials = 0;
  double variance = 0;
};

/// With shares a and b of the draws at one history, a draw of the first side pays 1 + b t and one
/// of the second 1 - a t, for its outcome's tilt t. If both sides draw by one law, the mean of the
/// product is at most 1, by the inequality of the arithmetic and geometric means. This is the log
/// of what one outcome's draws pay, in the two-sample e-value of Turner, Ly and Grünwald.
inline double log_tilted_payoff(double first, double second, double first_share, double tilt) {
  return (first > 0 ? first * std::log1p((1 - first_share) * tilt) : 0) +
         (second > 0 ? second * std::log1p(-first_share * tilt) : 0);
}

/// The tilt that is best if the sides have these chances of an outcome.
inline double tilt_for(double first, double second, double first_share) {
  return (first - second) / (first_share * first + (1 - first_share) * second);
}

}  // namespace tracegap::stats
