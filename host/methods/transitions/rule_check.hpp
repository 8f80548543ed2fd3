#pragma once

#include <array>
#include <vector>

#include "host/methods/transitions/features.hpp"
#include "host/methods/transitions/rule.hpp"
#include "host/methods/transitions/wealth.hpp"

namespace tracegap::transitions {

/// Bets on one rule, on pairs that had no part in choosing it.
class RuleCheck {
 public:
  /// It keeps pairs that the rule applies to, up to so many transitions.
  RuleCheck(Rule rule, std::size_t most_transitions)
      : rule_(std::move(rule)), room_(most_transitions) {
    wealth_.invest(1);
  }

  void read(const Described& pairs);

  [[nodiscard]] const Rule& rule() const { return rule_; }
  [[nodiscard]] double p_value() const { return wealth_.p_value(); }
  [[nodiscard]] u64 pairs() const { return pairs_; }
  [[nodiscard]] const std::array<u64, 2>& reached() const { return reached_; }
  [[nodiscard]] const std::array<u64, 2>& matched() const { return matched_; }
  [[nodiscard]] const std::vector<SharedPair>& kept() const { return kept_; }

 private:
  Rule rule_;
  std::size_t room_;
  Wealth wealth_{std::array{stats::Bet::kRule}};
  u64 pairs_ = 0;
  std::array<u64, 2> reached_{};
  std::array<u64, 2> matched_{};
  /// The sums of the gaps' squares and fourth powers.
  double squares_ = 0;
  double fourths_ = 0;
  std::vector<SharedPair> kept_;
};

}  // namespace tracegap::transitions
