// All the bets on drawn tokens against one reference.
#pragma once

#include "host/methods/tokens/excess.hpp"
#include "host/methods/tokens/learned_bets.hpp"
#include "host/methods/tokens/recurrence.hpp"
#include "host/methods/tokens/setting_bets.hpp"
#include "host/stats/ledger.hpp"
#include "kernels/workers.hpp"

namespace tracegap::tokens {

class TokenBets {
 public:
  /// A token that was not the likeliest, and was not sure to be kept.
  struct Stray {
    u64 index;
    u32 likeliest;
    double margin;
    std::size_t level;
  };

  /// The workers must outlive this. A reference that `is_fitted` to the tokens needs no bets on its
  /// settings, and one look at the end.
  TokenBets(const Sampling& reference, double tolerance, stats::Ledger alpha, u64 max_bytes,
            const kernels::Workers& workers, bool is_fitted = false);

  /// The order of the completions must say nothing of them.
  void bet(std::span<const DrawnToken> tokens);
  /// Counts the learned bets that were placed since they were last looked at.
  void look();

  /// To hold against the whole run's alpha.
  [[nodiscard]] double p_value() const;
  [[nodiscard]] u64 tokens() const { return tokens_; }
  /// Those past the cut by more than the tolerance; and the first of them, or else of any strays.
  [[nodiscard]] u64 strays() const { return strays_; }
  [[nodiscard]] const std::optional<Stray>& first_stray() const { return first_stray_; }
  [[nodiscard]] std::optional<u64> found_after() const { return found_after_; }
  [[nodiscard]] bool draws_past_the_cut() const {
    return excesses_.log_wealth() >= alpha_.log_goal();
  }
  [[nodiscard]] const RecurrenceBets& recurrences() const { return recurrences_; }
  [[nodiscard]] bool has_recurrences() const {
    return recurrences_.log_wealth() >= alpha_.log_goal();
  }
  /// The one with more evidence.
  [[nodiscard]] LearnedBets& best_learned();
  [[nodiscard]] bool has_learned() const;
  void list(std::vector<Details::Bet>& bets) const;

 private:
  void bet_alike(std::span<const DrawnToken> tokens);
  void note_verdict();

  Sampling reference_;
  double tolerance_;
  const kernels::Workers& workers_;
  stats::Ledger alpha_;
  std::array<stats::Ledger, 2> learned_alphas_;
  std::vector<SettingBets> settings_;
  Excesses excesses_;
  RecurrenceBets recurrences_;
  stats::Portfolio portfolio_;
  std::array<LearnedBets, 2> learned_;
  u64 tokens_ = 0;
  u64 strays_ = 0;
  std::optional<Stray> first_stray_;
  u64 next_close_in_ = 32;
  u64 next_look_;
  u64 looked_at_ = 0;
  std::optional<u64> found_after_;
};

}  // namespace tracegap::tokens
