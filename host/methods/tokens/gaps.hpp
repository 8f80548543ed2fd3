// Two engines' log-probabilities of the same tokens.
#pragma once

#include "host/methods/tokens/evidence.hpp"
#include "host/methods/tokens/excess.hpp"
#include "host/stats/ledger.hpp"
#include "host/stats/portfolio.hpp"

namespace tracegap::tokens {

/// The KL a token, with its interval.
struct KlEstimate {
  double value = 0;
  double low = 0;
  double high = 0;
};

class Gaps {
 public:
  Gaps(double tolerance, stats::Ledger alpha);

  /// The second's less the first's, with NaN where one is missing. The completion must outlive
  /// this. `resolution` is the step between the logits that they came from, if that is known.
  void add(const Completion& completion, std::vector<double> gaps, double resolution = 0);

  [[nodiscard]] u64 tokens() const { return tokens_; }
  [[nodiscard]] double p_value() const { return alpha_.adjusted(portfolio_.p_value()); }
  [[nodiscard]] std::optional<u64> found_after() const { return found_after_; }
  /// The interval is over completions, since the tokens of one depend on each other.
  [[nodiscard]] KlEstimate kl(double alpha) const;
  [[nodiscard]] Outcome outcome(const NamePrompt& name_prompt) const;
  void list(std::vector<Details::Bet>& bets) const { portfolio_.list(bets); }

 private:
  static constexpr std::array kStakes{-0.8, -0.2, 0.2, 0.8};

  [[nodiscard]] std::vector<Marked> divergences() const;

  double tolerance_;
  stats::Ledger alpha_;
  std::vector<Marked> gaps_;
  Excesses excesses_;
  std::array<double, kStakes.size()> log_wealths_{};
  stats::Portfolio portfolio_;
  u64 tokens_ = 0;
  double sum_ = 0;
  std::optional<u64> found_after_;
};

}  // namespace tracegap::tokens
