// Permutation tests of two recordings. Bets pay for being spread over stakes and families, which
// a few episodes cannot afford. Fisher's test counts all the ways to deal them to the sides
// instead.
#pragma once

#include "host/methods/recorded/cases.hpp"
#include "host/methods/recorded/history_bets.hpp"

namespace tracegap::recorded {

struct TraitTest {
  double p_value = 1;
  /// The one that parts the sides most, and the number that it was picked from.
  Trait best{};
  double tries = 0;
};

/// The sides' cases must be whole, or all cut at one step. `level` is where it is to be sharpest.
TraitTest test_traits(const CaseSample& sample, double level);

/// A test at each history in turn, which holds whatever chose the actions and the stops.
class HistoryTests {
 public:
  explicit HistoryTests(double level) : level_(level) {}

  /// As `HistoryBets::bet`.
  void test(std::span<const OutcomeCounts> outcomes, SideCounts draws, Continuation at);

  double p_value = 1;
  BetResult::Winner best{};

 private:
  double level_;
  double share_left_ = 1;
};

}  // namespace tracegap::recorded
