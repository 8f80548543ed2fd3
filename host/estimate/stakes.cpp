#include "host/estimate/stakes.hpp"

namespace tracegap::estimate {

double Portfolio::update(const RoundData& round) {
  if (holdings_.empty()) return 0;
  double weights = 0;
  for (Holding& holding : holdings_) {
    holding.log_wealth = holding.test->update(round) + std::log(holding.weight);
    weights += holding.weight;
  }
  const auto richest = std::ranges::max_element(holdings_, {}, &Holding::log_wealth);
  double sum = 0;
  for (const Holding& holding : holdings_)
    sum += std::exp(holding.log_wealth - richest->log_wealth);
  const double log_wealth = richest->log_wealth + std::log(sum / weights);
  if (log_wealth > height_) {
    height_ = log_wealth;
    richest_ = static_cast<std::size_t>(richest - holdings_.begin());
  }
  return log_wealth;
}

}  // namespace tracegap::estimate
