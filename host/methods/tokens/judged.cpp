#include "host/methods/tokens/judged.hpp"

#include "host/methods/tokens/excess.hpp"

namespace tracegap::tokens {
namespace {

/// With the cuts where they could be, had the logits moved by so much against each other.
Sampling loosened(Sampling sampling, double nats) {
  const double factor = std::exp(nats / (sampling.temperature_last ? 1 : sampling.temperature));
  if (sampling.top_p < 1) sampling.top_p /= sampling.top_p + (1 - sampling.top_p) / factor;
  sampling.min_p /= factor;
  return sampling;
}

}  // namespace

JudgedToken::JudgedToken(const DrawnToken& token, const Sampling& reference, double given_tolerance,
                         SampledLaw& scratch) {
  const double tolerance = std::max(given_tolerance, 2.0 * token.law.resolution);
  drift = std::min(kDriftShare * tolerance / reference.temperature, 0.5);
  if (token.is_implied) return;
  const TokenLaw& law = token.law;
  scratch.reset(law);
  const auto floor =
      static_cast<float>(scratch.cut(loosened(reference, -tolerance)).first_dropped + tolerance);
  const Eigen::ArrayXf& logits = scratch.logits();
  is_sure = (logits > floor).cast<float>();
  for (const u32 cell : law.unrecorded) is_sure[cell] = 0;
  chances = is_sure * scratch.weights();
  const bool has_cell = law.drawn < law.size();
  // Text often loses or gains a space at its start.
  is_bet_on = has_cell && is_sure[law.drawn] > 0 && (!token.is_retokenized || token.position > 0);
  if (is_bet_on) chances /= chances.sum();

  Eigen::Index top = 0;
  logits.maxCoeff(&top);
  likeliest = law.tokens[top];
  const double logit = scratch.drawn_logit();
  margin = scratch.greatest() - logit;
  if (is_bet_on) {
    own_chance = chances[law.drawn] / law.counts[law.drawn] *
                 std::exp((logit - logits[law.drawn]) / reference.temperature);
    return;
  }
  for (const double times : Excesses::kTolerances) {
    const double nats = times * tolerance;
    if (!has_cell || logit < scratch.cut(loosened(reference, nats)).last_kept - nats) ++level;
  }
}

}  // namespace tracegap::tokens
