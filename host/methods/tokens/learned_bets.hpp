// The bets that a log gets against any predictor, here on a token or on its rank.
#pragma once

#include <functional>

#include "host/methods/recorded/history_bets.hpp"
#include "host/methods/tokens/judged.hpp"

namespace tracegap::tokens {

struct TokenNames {
  std::function<std::string(u32 token)> token;
  std::function<std::string(u32 completion)> prompt;
};

/// Tokens are pooled by the one before, and by their whole history. Ranks, each with whether the
/// token has come before, are pooled by position and by prompt.
class LearnedBets {
 public:
  enum Outcomes { kTokens, kRanks };

  LearnedBets(Outcomes outcomes, double drift, u64 max_bytes);

  void bet(const DrawnToken& token, const JudgedToken& judged, u32 index);
  /// Brings `result` up to date. It takes as long as all the bets so far.
  void look();
  [[nodiscard]] const recorded::BetResult& result() const { return result_; }

  /// What the best bet found. Its example's episode is an index that `bet` was given.
  [[nodiscard]] Cause cause(const DrawnToken& example, const TokenNames& names) const;
  /// How much more often than expected the like of this token came, as a logarithm.
  [[nodiscard]] double evidence(const DrawnToken& token, const JudgedToken& judged);

 private:
  [[nodiscard]] recorded::HistoryContext context_of(const DrawnToken& token) const;
  /// Fills `listed_`, and returns the drawn one.
  u64 list_outcomes(const TokenLaw& law, const JudgedToken& judged);

  Outcomes outcomes_;
  recorded::HistoryBets bets_;
  recorded::BetResult result_;
  std::vector<recorded::OutcomeCounts> listed_;
};

}  // namespace tracegap::tokens
