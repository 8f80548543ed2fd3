#include "host/methods/transitions/wealth.hpp"

#include <algorithm>
#include <cmath>

namespace tracegap::transitions {
namespace {

/// Near the largest double, and past the smallest p-value.
constexpr double kLargestWealth = 1e305;

}  // namespace

Wealth::Wealth(std::span<const stats::Bet> families) : accounts_(families.size()) {
  for (std::size_t score = 0; score < families.size(); score += sizes_.back()) {
    sizes_.push_back(static_cast<std::size_t>(std::ranges::count(families, families[score])));
    portfolio_.enrol(families[score], static_cast<double>(sizes_.back()));
  }
}

void Wealth::invest(double share) {
  const double amount = cash_ * share;
  cash_ -= amount;
  best_case_ += amount * kStakes.back().share;
  for (auto& accounts : accounts_) {
    for (std::size_t i = 0; i < kStakes.size(); ++i)
      accounts[i].balance += amount * kStakes[i].share;
  }
}

void Wealth::settle(std::span<const double> gaps) {
  best_case_ = std::min(best_case_ * (1 + kStakes.back().size), kLargestWealth);
  log_wealths_.clear();
  std::size_t score = 0;
  for (const std::size_t size : sizes_) {
    double total = 0;
    for (const std::size_t end = score + size; score < end; ++score) {
      const double payoff = std::isnan(gaps[score]) ? 0 : std::tanh(gaps[score] / 2);
      for (std::size_t i = 0; i < kStakes.size(); ++i) {
        auto& [balance, streak] = accounts_[score][i];
        const double factor = 1 + kStakes[i].size * payoff;
        balance = std::min(balance * factor, kLargestWealth);
        streak = std::clamp(streak * factor, 1.0, kLargestWealth);
        total += balance;
      }
    }
    log_wealths_.push_back(std::log(cash_ + total / static_cast<double>(size)));
  }
  portfolio_.settle(log_wealths_);
}

double Wealth::log_best_case() const {
  return std::log(best_case_ / static_cast<double>(accounts_.size()));
}

double Wealth::log_most_on(std::uint64_t pairs) {
  return std::log(kStakes.back().share) +
         static_cast<double>(pairs) * std::log1p(kStakes.back().size);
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
