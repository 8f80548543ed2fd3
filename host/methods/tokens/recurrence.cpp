#include "host/methods/tokens/recurrence.hpp"

#include <map>

#include "host/core/hashing.hpp"
#include "host/stats/mixture.hpp"

namespace tracegap::tokens {

void RecurrenceBets::bet(const DrawnToken& token, const JudgedToken& judged) {
  float& evidence = evidence_.emplace_back();
  if (!judged.is_bet_on || token.is_retokenized) return;
  const double before = counts_[0][token.history]++;
  const double alike = counts_[1][hashed(token.history, token.id)]++;
  if (before == 0) return;
  stats::Mixture all;
  for (std::size_t i = 0; i < kConcentrations.size(); ++i) {
    log_wealths_[i] += std::log(judged.allowing_drift(
        (kConcentrations[i] + alike / judged.own_chance) / (kConcentrations[i] + before)));
    all.add(1.0 / kConcentrations.size(), log_wealths_[i]);
  }
  evidence = static_cast<float>(all.log_wealth() - log_wealth_);
  log_wealth_ = all.log_wealth();
}

double recurring_kl_bound(std::span<const DrawnToken> tokens, const Sampling& reference,
                          double tolerance, double alpha) {
  // With fewer draws, too few cells can be told apart to see much of a difference.
  constexpr double kLeastDraws = 20;
  constexpr double kLeastExpected = 0.5;
  // Two contexts are taken for one if their likeliest tokens are the same, and in the same order.
  constexpr u32 kTokensInAKey = 8;
  std::map<u64, std::vector<const DrawnToken*>> by_context;
  for (const DrawnToken& token : tokens) {
    u64 key = 0;
    for (const u32 id :
         std::span(token.law.tokens).first(std::min(kTokensInAKey, token.law.size())))
      key = hashed(key, id);
    by_context[key].push_back(&token);
  }
  double excess = 0;
  double freedom = 0;
  double draws = 0;
  SampledLaw law;
  for (const auto& [key, alike] : by_context) {
    if (static_cast<double>(alike.size()) < kLeastDraws) continue;
    // By token: how often it came, and was expected to.
    std::map<u32, std::array<double, 2>> tallies;
    for (const DrawnToken* token : alike) {
      const JudgedToken judged(*token, reference, tolerance, law);
      for (u32 cell = 0; judged.is_bet_on && cell < token->law.size(); ++cell) {
        const bool is_named =
            judged.chances[cell] * static_cast<double>(alike.size()) >= kLeastExpected;
        auto& [came, expected] = tallies[is_named ? token->law.tokens[cell] : TokenLaw::kMany];
        came += cell == token->law.drawn ? 1 : 0;
        expected += judged.chances[cell];
      }
      draws += judged.is_bet_on ? 1 : 0;
    }
    for (const auto& [id, tally] : tallies) {
      if (tally[1] < kLeastExpected) continue;
      excess += std::pow(tally[0] - tally[1], 2) / tally[1] - 1;
      ++freedom;
    }
    // The counts add up to the draws.
    excess += tallies.empty() ? 0 : 1;
  }
  if (draws == 0) return HUGE_VAL;
  // A chi-square bounds the KL, and is about twice it.
  excess = std::max(excess, 0.0);
  return (excess + std::sqrt(-2 * std::log(alpha) * (2 * freedom + 4 * excess)) -
          2 * std::log(alpha)) /
         draws;
}

}  // namespace tracegap::tokens
