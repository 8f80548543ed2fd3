#pragma once

#include <memory>
#include <vector>

#include "host/methods/recorded/episodes.hpp"
#include "host/methods/recorded/history_bets.hpp"
#include "host/systems/model/predictor.hpp"

namespace tracegap::recorded {

/// A model's exact predictions, as tokens. Several of its observations may make one token.
class Forecaster {
 public:
  /// The encoding must outlive this. Throws `Error` for a model without probabilities.
  Forecaster(Model model, const TokenEncoding& encoding);

  [[nodiscard]] bool offers(u32 action) const { return encoding_.is_offered(action); }
  /// Each token once, with its chance and a count of 0. They last until the next call.
  const std::vector<OutcomeCounts>& predict(const Belief& belief, u32 level, u32 action);
  /// After one of the tokens of the latest prediction, which had these arguments.
  const Belief& advance(const Belief& belief, u32 level, Move move);
  /// Takes a belief along a history, from this level of it. At level 0 it starts afresh.
  void replay(const Episodes& episodes, const Continuation& history, u32 level, Belief& belief);
  [[nodiscard]] double clipped() const { return predictor_->clipped(); }

 private:
  Model model_;
  const TokenEncoding& encoding_;
  OwnSystem own_;
  std::unique_ptr<Predictor> predictor_;
  /// The system's observations and then the model's openings, each with its ending.
  std::vector<Token> tokens_;
  /// Clears the ending, unless that is compared.
  Token compared_;
  bool are_distinct_;
  std::vector<Weighted> openings_;
  std::vector<Weighted> own_chances_;
  std::vector<OutcomeCounts> chances_;
  Belief next_;
};

}  // namespace tracegap::recorded
