#include "host/stats/portfolio.hpp"

#include "host/stats/mixture.hpp"

namespace tracegap::stats {

void Portfolio::enrol(Bet bet, double weight, std::string_view member) {
  const std::string name(kBetNames[static_cast<std::size_t>(bet)]);
  holdings_.push_back({member.empty() ? name : name + "-" + std::string(member), weight});
  weights_ += weight;
}

void Portfolio::settle(std::span<const double> log_wealths) {
  Mixture mixture;
  std::size_t richest = 0;
  for (std::size_t i = 0; i < holdings_.size(); ++i) {
    holdings_[i].wealth.move_to(log_wealths[i]);
    if (mixture.add(holdings_[i].weight / weights_, log_wealths[i])) richest = i;
  }
  if (mixture.log_wealth() > whole_.log_peak()) richest_ = richest;
  whole_.move_to(mixture.log_wealth());
}

void Portfolio::list(std::vector<Details::Bet>& bets) const {
  constexpr double kRounding = 1e-9;
  for (const auto& [name, weight, wealth] : holdings_) {
    if (wealth.log_peak() < kRounding && wealth.log_wealth() > -kRounding) continue;
    // JSON has no infinity.
    bets.push_back(
        {name, wealth.log_peak(), std::max(wealth.log_wealth(), std::log(kSmallestPValue))});
  }
}

}  // namespace tracegap::stats
