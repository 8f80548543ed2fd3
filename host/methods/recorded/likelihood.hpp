// Bets by likelihood: recorded steps against the chances that a predictor gave them.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "host/methods/recorded/forecaster.hpp"

namespace tracegap::recorded {

/// Counts are binomial. An outcome that holds all the chance that is left says nothing.
inline constexpr NullLaw kLikelihoodLaw{[](SideCounts part, SideCounts whole) {
                                          return part[1] < whole[1] * (1 - 1e-9)
                                                     ? stats::Tally::of_draws(part[0], whole[0],
                                                                              part[1] / whole[1])
                                                     : stats::Tally();
                                        },
                                        [](SideCounts part) { return part[1]; },
                                        {1e-4, 1e-3, 1e-2, 5e-2},
                                        true};

/// Reads episodes one by one, so no two need share a history. Beliefs often come again, so the
/// steps from one belief in one context are predicted once, and bet on together.
class LikelihoodBets {
 public:
  /// All must outlive this, and the bets must have `kLikelihoodLaw`.
  LikelihoodBets(Forecaster& forecaster, HistoryBets& bets, u64 max_bytes,
                 std::function<bool()> goes_on);

  /// Reads on from a history, which has this belief and context, at most up to the level `end`.
  /// Returns the level that it reached. The order of the episodes must say nothing of them.
  u32 read(const Episodes& episodes, Continuation at, u32 end, const Belief& start,
           HistoryContext context);
  /// Places the bets on the steps so far.
  void settle();

 private:
  /// A belief, a context and an action.
  struct Situation {
    HistoryContext context;
    u32 action;
    Continuation example;
    std::vector<OutcomeCounts> outcomes;
    /// The hash of the belief after each outcome, or 0 until that has come.
    std::vector<u64> successors;
  };

  u64 remember(const Belief& belief);

  Forecaster& forecaster_;
  HistoryBets& bets_;
  u64 max_bytes_;
  std::function<bool()> goes_on_;
  u64 bytes_ = 0;
  std::unordered_map<u64, Belief> beliefs_;
  std::unordered_map<u64, u32> index_;
  std::vector<Situation> situations_;
};

}  // namespace tracegap::recorded
