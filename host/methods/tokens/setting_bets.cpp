#include "host/methods/tokens/setting_bets.hpp"

#include <algorithm>

#include "host/stats/mixture.hpp"

namespace tracegap::tokens {
namespace {

/// Kept back from each bet, so that one token past a cut does not ruin it.
constexpr double kHeldBack = 0.01;
/// A gambler who holds less of what the family began with is let go, to save the time.
constexpr double kLogRuin = -15;

}  // namespace

SettingBets::SettingBets(const Setting& setting, const Sampling& reference)
    : setting_(&setting), reference_(reference) {
  const double own = setting.place_in(reference);
  std::vector<double> places = setting.places_around(reference);
  const double step = places[1] - places[0];
  // Among the tokens that are sure to be kept, a wider cut changes nothing.
  if (setting.is_cut) std::erase_if(places, [&](double place) { return place >= own; });
  for (const double place : places) {
    gamblers_.push_back({place, setting.is_cut ? step : 0.6 * std::abs(place - own),
                         -std::log(static_cast<double>(places.size()))});
  }
}

void SettingBets::add_payoffs(const DrawnToken& token, const JudgedToken& judged, SampledLaw& law,
                              std::vector<float>& payoffs) const {
  for (const Gambler& gambler : gamblers_) {
    float& payoff = payoffs.emplace_back();
    if (!judged.is_bet_on) continue;
    const SampledLaw::Cut cut = law.cut(setting_->moved_to(reference_, gambler.place));
    if (cut.among <= 0) continue;
    double ratio = judged.allowing_drift(kHeldBack + (1 - kHeldBack) * cut.drawn / cut.among /
                                                         judged.chances[token.law.drawn]);
    if (token.is_retokenized) {
      // A mistaken token may be any, so it must not pay without bound.
      const double first = std::abs(std::log(law.weights()[0] / cut.among / judged.chances[0]));
      const double most = std::min(1.2 * std::exp(first), 4.0);
      ratio = std::min(ratio, most) / (1 + kMistakenShare * (most - 1));
    }
    payoff = static_cast<float>(std::log(ratio));
  }
}

void SettingBets::settle(std::span<const float>& payoffs) {
  for (std::size_t i = 0; i < gamblers_.size(); ++i) gamblers_[i].log_held += payoffs[i];
  payoffs = payoffs.subspan(gamblers_.size());
}

void SettingBets::close_in() {
  std::erase_if(gamblers_, [](const Gambler& it) { return it.log_held < kLogRuin; });
  if (gamblers_.empty()) return;
  Gambler& richest = *std::ranges::max_element(gamblers_, {}, &Gambler::log_held);
  // One that has not gained shows no way.
  if (richest.log_held < 0) return;
  const auto [place, step, log_held] = richest;
  richest = {place, step / 2, log_held - std::log(2)};
  for (const double side : {-1, 1})
    gamblers_.push_back({place + side * step / 2, step / 2, log_held - std::log(4)});
}

double SettingBets::log_wealth() const {
  const double share = 1 / static_cast<double>(gamblers_.size());
  stats::Mixture all;
  for (const Gambler& gambler : gamblers_) all.add(share, gambler.log_held - std::log(share));
  return all.log_wealth();
}

}  // namespace tracegap::tokens
