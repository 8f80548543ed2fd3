#pragma once

#include <array>
#include <span>
#include <vector>

namespace tracegap::transitions {

/// Bets on pairs of episodes. For equal systems each score's gap is symmetric about 0, so
/// `1 + stake * tanh(gap / 2)` has mean 1, and the wealth, which starts at 1, is an e-value.
class Wealth {
 public:
  explicit Wealth(std::size_t scores) : accounts_(scores) {}

  /// Spreads this share of the cash over the scores and stakes. Money put in later has not paid for
  /// a critic's early mistakes.
  void invest(double share);
  /// Takes a gap for each score.
  void settle(std::span<const double> gaps);

  /// One over the most that it has ever been.
  [[nodiscard]] double p_value() const { return 1 / peak_; }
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

  double cash_ = 1;
  double peak_ = 1;
  std::vector<std::array<Account, kStakes.size()>> accounts_;
};

}  // namespace tracegap::transitions
