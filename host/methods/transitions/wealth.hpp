#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "host/stats/portfolio.hpp"

namespace tracegap::transitions {

/// Bets on pairs of episodes. For equal systems each score's gap is symmetric about 0, so
/// `1 + stake * tanh(gap / 2)` has mean 1, and the wealth, which starts at 1, is an e-value.
class Wealth {
 public:
  /// Takes the family of each score. Those of one family must be neighbours.
  explicit Wealth(std::span<const stats::Bet> families);

  /// Spreads this share of the cash over the scores and stakes. Money put in later has not paid for
  /// a critic's early mistakes.
  void invest(double share);

  /// Takes a gap for each score.
  void settle(std::span<const double> gaps);

  [[nodiscard]] const stats::Portfolio& portfolio() const { return portfolio_; }
  [[nodiscard]] double p_value() const { return portfolio_.p_value(); }
  /// The log of what one score would hold, had it been right on every pair.
  [[nodiscard]] double log_best_case() const;
  /// The same for one score that has all the cash, on so many pairs.
  static double log_most_on(std::uint64_t pairs);

  /// The score that has done best of late, and the log of what it has won since its lowest point.
  [[nodiscard]] std::size_t leader() const;
  [[nodiscard]] double streak(std::size_t score) const;

 private:
  struct Stake {
    double size;
    /// Its share of an investment. A sure sign needs the fewest pairs, so an overhead hurts it
    /// most.
    double share;
  };
  static constexpr std::array<Stake, 5> kStakes{
      {{0.04, 0.1}, {0.12, 0.1}, {0.3, 0.15}, {0.6, 0.25}, {0.95, 0.4}}};

  struct Account {
    double balance = 0;
    double streak = 1;
  };

  /// Each score has as much, from a start of 1.
  double cash_ = 1;
  double best_case_ = 0;
  std::vector<std::array<Account, kStakes.size()>> accounts_;
  /// The number of scores in each family.
  std::vector<std::size_t> sizes_;
  std::vector<double> log_wealths_;
  stats::Portfolio portfolio_;
};

}  // namespace tracegap::transitions
