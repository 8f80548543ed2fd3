// Testing by betting. A gambler starts with a wealth of 1, and makes bets that are fair if the two
// systems are equal. By Ville's inequality, the wealth then ever reaches 1 / p with a chance of at
// most p, however and whenever the run stops.
//
// A bet is settled on which side showed which outcome. All else about it is fixed first: whether it
// is placed, on what, at what stake, with what share of the wealth, and in which order. That may
// depend on:
//   - anything that was settled before it, and on the models, the options and the seed;
//   - the outcomes that it is settled on, only as they are with the two sides pooled.
// It may not depend on:
//   - which side showed those outcomes, or anything that follows them in their episodes;
//   - a number or an order that came from reading the data. Symbols are numbered as they turn up,
//     one side first, and a file may be sorted. Break ties by lot instead.
// Bets on the same outcomes are mixed, never multiplied.
#pragma once

#include <algorithm>
#include <cmath>

namespace tracegap::stats {

/// Near the smallest double, so that a p-value that underflows keeps a finite logarithm.
inline constexpr double kSmallestPValue = 1e-300;

/// A gambler's wealth, as a logarithm.
class EProcess {
 public:
  /// Takes the wealth after some more bets.
  void move_to(double log_wealth) {
    log_wealth_ = log_wealth;
    log_peak_ = std::max(log_peak_, log_wealth);
  }

  [[nodiscard]] double log_wealth() const { return log_wealth_; }
  [[nodiscard]] double log_peak() const { return log_peak_; }
  [[nodiscard]] double p_value() const { return std::max(std::exp(-log_peak_), kSmallestPValue); }

 private:
  double log_wealth_ = 0;
  double log_peak_ = 0;
};

}  // namespace tracegap::stats
