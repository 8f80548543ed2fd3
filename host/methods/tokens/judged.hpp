// What the reference's settings say of one drawn token.
#pragma once

#include "host/methods/tokens/law.hpp"

namespace tracegap::tokens {

struct DrawnToken {
  TokenLaw law;
  u32 completion;
  u32 position;
  /// Hashes of its prompt, and of that with the tokens before it.
  u64 prompt;
  u64 history;
  u32 previous;
  bool is_retokenized;
  u32 id = 0;
  /// It stands for an ending that the record gives no token for.
  bool is_implied = false;
};

/// Rounding moves tokens across a cut. So bets are on the law among the tokens that are sure to be
/// kept, which is the same wherever near the cut it fell, and are off if another was drawn.
struct JudgedToken {
  JudgedToken(const DrawnToken& token, const Sampling& reference, double tolerance,
              SampledLaw& scratch);
  JudgedToken() = default;

  /// A bet's payoff with its gain cut, so that it is fair for any chances within `drift` of these.
  [[nodiscard]] double allowing_drift(double payoff) const {
    return payoff > 1 ? 1 + (payoff - 1) * (1 - drift) / (1 + drift) : payoff;
  }

  /// By cell: 1 if it is sure, and its chance among those that are.
  Eigen::ArrayXf is_sure;
  Eigen::ArrayXf chances;
  bool is_bet_on = false;
  /// That of the token itself, if its cell is shared.
  double own_chance = 0;
  /// How many of `Excesses::kTolerances` it lies past the cut.
  std::size_t level = 0;
  /// The likeliest token, and by how much its logit is greater than the drawn one's.
  u32 likeliest = 0;
  double margin = 0;
  double drift = 0;
};

}  // namespace tracegap::tokens
