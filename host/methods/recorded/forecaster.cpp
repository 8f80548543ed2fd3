#include "host/methods/recorded/forecaster.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "host/systems/model/model_data.hpp"

namespace tracegap::recorded {

Forecaster::Forecaster(Model model, const TokenEncoding& terms)
    : model_(std::move(model)),
      terms_(terms),
      own_(own_system(model_, terms.reads_rewards)),
      predictor_(make_predictor(own_.system)) {
  require_probabilities(model_);
  const auto shown = [&](u32 observation) {
    const Token token = terms.model_tokens[observation];
    return terms.compares_endings ? token : token & ~TokenEncoding::kTerminated;
  };
  for (const auto& [observation, reward] : own_.parts)
    tokens_.push_back(shown(observation) | terms.reward_part(reward));
  for (const Opening& opening : model_.data().openings)
    opening_tokens_.push_back(shown(opening.observation));
  are_distinct_ = std::set(tokens_.begin(), tokens_.end()).size() == tokens_.size();
}

Belief Forecaster::start() const {
  return {predictor_->start().begin(), predictor_->start().end()};
}

Token Forecaster::token_at(u32 level, u32 own) const {
  return (terms_.is_reset(level) ? opening_tokens_ : tokens_)[own];
}

bool Forecaster::ends_at(u32 level, u32 own) const {
  const u32 observation =
      terms_.is_reset(level) ? model_.data().openings[own].observation : own_.parts[own].first;
  return (terms_.model_tokens[observation] & TokenEncoding::kTerminated) != 0;
}

const std::vector<Forecaster::Chance>& Forecaster::predict(const Belief& belief, u32 level,
                                                           u32 action) {
  if (terms_.is_reset(level)) {
    const std::vector<Opening>& openings = model_.data().openings;
    double total = 0;
    for (const Opening& opening : openings) total += opening.probability;
    own_chances_.clear();
    for (u32 i = 0; i < openings.size(); ++i)
      own_chances_.push_back({i, openings[i].probability / total});
  } else {
    predictor_->predict(belief, terms_.own_actions[action], own_chances_);
  }
  chances_.clear();
  for (const auto& [own, chance] : own_chances_) chances_.push_back({token_at(level, own), chance});
  if (are_distinct_ && !terms_.is_reset(level)) return chances_;
  std::map<Token, double> merged;
  for (const auto& [token, chance] : chances_) merged[token] += chance;
  chances_.clear();
  for (const auto& [token, chance] : merged) chances_.push_back({token, chance});
  return chances_;
}

void Forecaster::advance_by(const Belief& belief, u32 level, u32 action, u32 own,
                            Belief& next) const {
  if (!terms_.is_reset(level)) {
    predictor_->advance(belief, terms_.own_actions[action], own, next);
    return;
  }
  next = model_.data().openings[own].state;
  if (model_.is_psr()) return;
  double total = 0;
  for (const Weighted& entry : next) total += entry.weight;
  for (Weighted& entry : next) entry.weight /= total;
}

void Forecaster::advance(const Belief& belief, u32 level, Move move, Belief& next) {
  const auto is_seen = [&](const Weighted& own) { return token_at(level, own.index) == move.seen; };
  if (are_distinct_ && !terms_.is_reset(level)) {
    advance_by(belief, level, move.action, std::ranges::find_if(own_chances_, is_seen)->index,
               next);
    return;
  }
  // An episode that goes on had not ended, though its log does not say so.
  const bool may_go_on = std::ranges::any_of(own_chances_, [&](const Weighted& own) {
    return is_seen(own) && !ends_at(level, own.index);
  });
  std::map<u32, double> mixed;
  double total = 0;
  for (const Weighted& own : own_chances_) {
    if (!is_seen(own) || (may_go_on && ends_at(level, own.index))) continue;
    advance_by(belief, level, move.action, own.index, next);
    for (const auto& [state, weight] : next) mixed[state] += own.weight * weight;
    total += own.weight;
  }
  next.clear();
  for (const auto& [state, weight] : mixed) next.push_back({state, weight / total});
}

}  // namespace tracegap::recorded
