#include "host/transitions/wealth.hpp"

#include <algorithm>
#include <cmath>

namespace tracegap::transitions {
namespace {

/// Near the largest double, and so the smallest p-value.
constexpr double kLargestWealth = 1e300;

}  // namespace

void Wealth::invest(double share) {
  const double each = cash_ * share / static_cast<double>(accounts_.size());
  cash_ *= 1 - share;
  for (auto& accounts : accounts_) {
    for (std::size_t i = 0; i < kStakes.size(); ++i) accounts[i].balance += each * kStakes[i].share;
  }
}

void Wealth::settle(std::span<const double> gaps) {
  double total = cash_;
  for (std::size_t score = 0; score < accounts_.size(); ++score) {
    const double payoff = std::isnan(gaps[score]) ? 0 : std::tanh(gaps[score] / 2);
    for (std::size_t i = 0; i < kStakes.size(); ++i) {
      auto& [balance, streak] = accounts_[score][i];
      const double factor = 1 + kStakes[i].size * payoff;
      balance = std::min(balance * factor, kLargestWealth);
      streak = std::clamp(streak * factor, 1.0, kLargestWealth);
      total += balance;
    }
  }
  peak_ = std::clamp(total, peak_, kLargestWealth);
}

double Wealth::streak(std::size_t score) const {
  return std::log(std::ranges::max(accounts_[score], {}, &Account::streak).streak);
}

std::size_t Wealth::leader() const {
  std::size_t best = 0;
  for (std::size_t score = 1; score < accounts_.size(); ++score) {
    if (streak(score) > streak(best)) best = score;
  }
  return best;
}

}  // namespace tracegap::transitions
