#include "host/methods/tokens/token_bets.hpp"

#include <algorithm>

namespace tracegap::tokens {
namespace {

constexpr double kLearnedShare = 0.1;
/// Tokens that are judged side by side, and then settled in turn.
constexpr u64 kTokensAtOnce = 512;
constexpr u64 kFirstLook = 256;
/// A mistaken token lies past a cut far more often than others do.
constexpr std::array kAllowedIfRetokenized{2 * kMistakenShare, 2 * kMistakenShare,
                                           2 * kMistakenShare};

}  // namespace

TokenBets::TokenBets(const Sampling& reference, double tolerance, stats::Ledger alpha,
                     u64 max_bytes, const kernels::Workers& workers, bool is_fitted)
    : reference_(reference),
      tolerance_(tolerance),
      workers_(workers),
      alpha_(alpha.take(1 - 2 * kLearnedShare)),
      learned_alphas_{alpha.take(kLearnedShare), alpha.take_rest()},
      learned_{LearnedBets(LearnedBets::kTokens, kDriftShare * tolerance / reference.temperature,
                           max_bytes),
               LearnedBets(LearnedBets::kRanks, kDriftShare * tolerance / reference.temperature,
                           max_bytes)},
      next_look_(is_fitted ? ~u64{0} : kFirstLook) {
  for (const Setting& setting :
       std::span(all_settings()).subspan(is_fitted ? all_settings().size() : 0)) {
    settings_.emplace_back(setting, reference);
    portfolio_.enrol(stats::Bet::kSetting, setting.weight, setting.name);
  }
  portfolio_.enrol(stats::Bet::kExcess, 1, "cut");
  portfolio_.enrol(stats::Bet::kRecurrence);
}

void TokenBets::bet(std::span<const DrawnToken> tokens) {
  while (!tokens.empty()) {
    const u64 count =
        std::min({tokens.size(), kTokensAtOnce, next_close_in_ - tokens_, next_look_ - tokens_});
    bet_alike(tokens.first(count));
    tokens = tokens.subspan(count);
    if (tokens_ == next_close_in_) {
      // Once there is a verdict, more evidence is not worth more time.
      if (!found_after_) std::ranges::for_each(settings_, &SettingBets::close_in);
      next_close_in_ *= 2;
    }
    if (tokens_ == next_look_) {
      if (!found_after_) look();
      next_look_ *= 2;
    }
  }
}

void TokenBets::bet_alike(std::span<const DrawnToken> tokens) {
  std::vector<JudgedToken> judged(tokens.size());
  std::vector<std::vector<float>> payoffs(tokens.size());
  const bool is_settled = portfolio_.p_value() <= stats::kSmallestPValue;
  workers_.for_ranges(tokens.size(), 16, [&](std::size_t begin, std::size_t end, std::size_t) {
    SampledLaw law;
    for (std::size_t i = begin; i < end; ++i) {
      judged[i] = JudgedToken(tokens[i], reference_, tolerance_, law);
      law.reset(tokens[i].law, &judged[i].is_sure);
      for (const SettingBets& setting : settings_) {
        if (!is_settled) setting.add_payoffs(tokens[i], judged[i], law, payoffs[i]);
      }
    }
  });
  workers_.for_ranges(learned_.size(), 1, [&](std::size_t which, std::size_t, std::size_t) {
    for (std::size_t i = 0; i < tokens.size(); ++i)
      learned_[which].bet(tokens[i], judged[i], static_cast<u32>(tokens_ + i));
  });
  std::vector<double> wealths(settings_.size() + 2);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const JudgedToken& it = judged[i];
    const bool is_first =
        it.level > 0 ? strays_++ == 0 : !first_stray_ && !it.is_bet_on && it.margin > 0;
    if (is_first) first_stray_ = {tokens_, it.likeliest, it.margin, it.level};
    ++tokens_;
    excesses_.add(judged[i].level,
                  tokens[i].is_retokenized ? kAllowedIfRetokenized : kAllowedPastACut);
    recurrences_.bet(tokens[i], it);
    if (is_settled) continue;
    std::span<const float> left = payoffs[i];
    for (SettingBets& setting : settings_) setting.settle(left);
    std::ranges::transform(settings_, wealths.begin(), &SettingBets::log_wealth);
    wealths[settings_.size()] = excesses_.log_wealth();
    wealths.back() = recurrences_.log_wealth();
    portfolio_.settle(wealths);
    note_verdict();
  }
}

void TokenBets::look() {
  if (std::exchange(looked_at_, tokens_) == tokens_) return;
  workers_.for_ranges(learned_.size(), 1,
                      [&](std::size_t which, std::size_t, std::size_t) { learned_[which].look(); });
  note_verdict();
}

void TokenBets::note_verdict() {
  if (!found_after_ && (alpha_.rejects(portfolio_.p_value()) || has_learned()))
    found_after_ = tokens_;
}

bool TokenBets::has_learned() const {
  return learned_alphas_[0].rejects(learned_[0].result().p_value) ||
         learned_alphas_[1].rejects(learned_[1].result().p_value);
}

double TokenBets::p_value() const {
  return std::min({alpha_.adjusted(portfolio_.p_value()),
                   learned_alphas_[0].adjusted(learned_[0].result().p_value),
                   learned_alphas_[1].adjusted(learned_[1].result().p_value)});
}

LearnedBets& TokenBets::best_learned() {
  return learned_[learned_[1].result().p_value < learned_[0].result().p_value ? 1 : 0];
}

void TokenBets::list(std::vector<Details::Bet>& bets) const {
  portfolio_.list(bets);
  for (std::size_t which = 0; which < learned_.size(); ++which) {
    for (Details::Bet bet : learned_[which].result().families) {
      bet.name += which == LearnedBets::kRanks ? "-ranks" : "-tokens";
      bets.push_back(bet);
    }
  }
}

}  // namespace tracegap::tokens
