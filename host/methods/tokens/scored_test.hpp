// Completions against a reference's own probabilities.
#pragma once

#include <deque>

#include "host/methods/tokens/gaps.hpp"
#include "host/methods/tokens/token_bets.hpp"

namespace tracegap::tokens {

struct TokenSettings {
  double alpha;
  double tolerance;
  bool is_greedy;
  u64 max_memory;
  unsigned threads;
};

class ScoredTest {
 public:
  /// The scorer must outlive this.
  ScoredTest(const Scorer& scorer, const TokenSettings& settings);

  /// Gives it the reference's ids. Throws `Error` if it cannot have them.
  void tokenize(Completion& completion, const std::string& source) const;
  /// Scores them and bets on them, for as long as `goes_on` says.
  void read(std::vector<Completion> tokenized, const std::function<bool()>& goes_on);

  [[nodiscard]] u64 completions() const {
    return bets_.tokens() == 0 ? 0 : drawn_.back().completion + 1;
  }
  [[nodiscard]] u64 tokens() const { return bets_.tokens(); }
  [[nodiscard]] double p_value() const { return std::min(bets_.p_value(), gaps_.p_value()); }
  [[nodiscard]] bool is_full() const;
  /// Why its endings forbid a pass, if they do.
  [[nodiscard]] std::string doubt() const;

  /// Gives the result its p-value and its causes.
  TokenComparison conclude(Comparison& result, bool needs_size,
                           const std::function<bool()>& goes_on);

 private:
  /// Logs often leave the end token out. Bets on it are off once one of these may have.
  void check_endings(std::span<const Completion> tokenized);
  void take_logits(std::span<const float> rows, std::size_t vocabulary);
  [[nodiscard]] double gap_of(const DrawnToken& token, SampledLaw& law) const;
  /// NaN unless its record says whether it ended, and does not show the token.
  [[nodiscard]] double chance_of_ending(const DrawnToken& token, SampledLaw& law) const;
  [[nodiscard]] bool is_end(u32 token) const;
  [[nodiscard]] bool implies_endings(const Completion& completion) const;
  [[nodiscard]] std::string spelled(u32 token) const;
  [[nodiscard]] std::string prompt_of(const Completion& completion) const;
  [[nodiscard]] std::optional<TokenComparison::FirstToken> first_token() const;
  Outcome explain(KlEstimate& kl, bool needs_bound, const std::function<bool()>& goes_on);

  const Scorer& scorer_;
  TokenSettings settings_;
  Sampling reference_;
  kernels::Workers workers_;
  stats::Ledger alpha_;
  Gaps gaps_;
  TokenBets bets_;
  std::deque<Completion> completions_;
  /// Only the first `kept_` still have their laws, for the fit.
  std::vector<DrawnToken> drawn_;
  std::size_t kept_ = 0;
  u64 kept_bytes_ = 0;
  u64 bytes_ = 0;
  /// Of the completion that is being scored.
  std::vector<double> open_gaps_;
  /// A bound on what the fitted settings leave, where logprobs give none.
  double unseen_kl_ = 0;
  /// Those that only `was_cut` shows. A stop text that was not recorded would end a completion too.
  stats::Tally endings_;
  u64 empty_ = 0;
  std::size_t longest_ = 0;
  bool shows_endings_ = true;
};

}  // namespace tracegap::tokens
