#pragma once

#include <memory>
#include <vector>

#include "host/methods/recorded/encoding.hpp"
#include "host/systems/model/predictor.hpp"

namespace tracegap::recorded {

/// A model's exact predictions, in the shared terms. Several of its observations may be one there.
class Forecaster {
 public:
  struct Chance {
    Token token;
    double probability;
  };

  /// The terms must outlive this. Throws `Error` for a model without probabilities.
  Forecaster(Model model, const TokenEncoding& terms);

  [[nodiscard]] Belief start() const;
  /// Each token once. They last until the next call.
  const std::vector<Chance>& predict(const Belief& belief, u32 level, u32 action);
  /// After one of the tokens of the latest prediction, which had these arguments.
  void advance(const Belief& belief, u32 level, Move move, Belief& next);
  [[nodiscard]] double clipped() const { return predictor_->clipped(); }

 private:
  [[nodiscard]] Token token_at(u32 level, u32 own) const;
  [[nodiscard]] bool ends_at(u32 level, u32 own) const;
  void advance_by(const Belief& belief, u32 level, u32 action, u32 own, Belief& next) const;

  Model model_;
  const TokenEncoding& terms_;
  OwnSystem own_;
  std::unique_ptr<Predictor> predictor_;
  /// By the system's observation, and by the model's opening.
  std::vector<Token> tokens_;
  std::vector<Token> opening_tokens_;
  bool are_distinct_;
  std::vector<Weighted> own_chances_;
  std::vector<Chance> chances_;
};

}  // namespace tracegap::recorded
