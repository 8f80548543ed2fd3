#include "host/methods/recorded/forecaster.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "host/systems/model/model_data.hpp"

namespace tracegap::recorded {
namespace {

double total_of(std::span<const Weighted> entries) {
  double total = 0;
  for (const Weighted& entry : entries) total += entry.weight;
  return total;
}

}  // namespace

Forecaster::Forecaster(Model model, const TokenEncoding& encoding)
    : model_(std::move(model)),
      encoding_(encoding),
      own_(own_system(model_, encoding.reads_rewards)),
      predictor_(make_predictor(own_.system)),
      compared_(encoding.compares_endings ? ~Token{0} : ~TokenEncoding::kTerminated) {
  require_probabilities(model_);
  std::set<Token> distinct;
  for (const auto& [observation, reward] : own_.parts) {
    tokens_.push_back(encoding.model_tokens[observation] | encoding.reward_part(reward));
    distinct.insert(tokens_.back() & compared_);
  }
  are_distinct_ = distinct.size() == tokens_.size();
  for (const Opening& opening : model_.data().openings) {
    openings_.push_back({static_cast<u32>(tokens_.size()), opening.probability});
    tokens_.push_back(encoding.model_tokens[opening.observation]);
  }
  const double total = total_of(openings_);
  for (Weighted& opening : openings_) opening.weight /= total;
}

const std::vector<OutcomeCounts>& Forecaster::predict(const Belief& belief, u32 level, u32 action) {
  const bool is_reset = encoding_.is_reset(level);
  if (is_reset) own_chances_ = openings_;
  if (!is_reset) predictor_->predict(belief, encoding_.own_actions[action], own_chances_);
  chances_.clear();
  for (const auto& [own, chance] : own_chances_)
    chances_.push_back({tokens_[own] & compared_, {0, chance}});
  if (are_distinct_ && !is_reset) return chances_;
  std::map<Token, double> merged;
  for (const auto& [token, shown] : chances_) merged[token] += shown[1];
  chances_.clear();
  for (const auto& [token, chance] : merged) chances_.push_back({token, {0, chance}});
  return chances_;
}

const Belief& Forecaster::advance(const Belief& belief, u32 level, Move move) {
  // An episode that goes on had not ended, though its log does not say so.
  const auto shows = [&](Token token) {
    return [this, token](const Weighted& own) { return tokens_[own.index] == token; };
  };
  const bool is_exact = std::ranges::any_of(own_chances_, shows(move.seen));
  std::erase_if(own_chances_,
                std::not_fn(shows(is_exact ? move.seen : move.seen | TokenEncoding::kTerminated)));
  std::map<u32, double> mixed;
  const double total = total_of(own_chances_);
  for (const auto& [own, chance] : own_chances_) {
    double scale = 1;
    if (encoding_.is_reset(level)) {
      next_ = model_.data().openings[own - own_.parts.size()].state;
      if (!model_.is_psr()) scale = total_of(next_);
    } else {
      predictor_->advance(belief, encoding_.own_actions[move.action], own, next_);
      if (own_chances_.size() == 1) return next_;
    }
    for (const auto& [state, weight] : next_) mixed[state] += chance / total * weight / scale;
  }
  next_.clear();
  for (const auto& [state, weight] : mixed) next_.push_back({state, weight});
  return next_;
}

void Forecaster::replay(const Episodes& episodes, const Continuation& history, u32 level,
                        Belief& belief) {
  if (level == 0) belief.assign(predictor_->start().begin(), predictor_->start().end());
  for (; level < history.level; ++level) {
    const Move move = episodes.at(history.episode, level);
    predict(belief, level, move.action);
    belief = advance(belief, level, move);
  }
}

}  // namespace tracegap::recorded
