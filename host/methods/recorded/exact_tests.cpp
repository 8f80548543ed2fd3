#include "host/methods/recorded/exact_tests.hpp"

#include <algorithm>
#include <map>

#include "host/stats/fisher.hpp"

namespace tracegap::recorded {

// Tarone's correction: a trait that is too rare to reach its share of the level gets none. Which
// those are must not tell the sides, so each is taken to have its usual part of a trait's scope.
TraitTest test_traits(const CaseSample& sample, double level) {
  const auto firsts = static_cast<u64>(std::ranges::count(sample.cases, 0U, &Case::side));
  std::map<std::pair<double, u64>, Trait> by_reach;
  for (const Trait& trait : Census(sample.cases, sample.activities()).traits()) {
    const u64 all = trait.reached[0] + trait.reached[1];
    const u64 fewer = all * std::min(firsts, sample.cases.size() - firsts) / sample.cases.size();
    const double least = stats::least_fisher_p_value(fewer, all - fewer, trait.shown());
    by_reach.try_emplace({least, trait.key}, trait);
  }
  TraitTest test;
  for (const auto& [reach, trait] : by_reach) {
    if (reach.first * (test.tries + 1) > level) break;
    if (++test.tries == 1 || trait.score() > test.best.score()) test.best = trait;
  }
  if (test.tries > 0) test.p_value = std::min(test.best.p_value() * test.tries, 1.0);
  return test;
}

// An outcome gets half of what is left of the level, or all if it needs all, or none if that would
// not do. Of two outcomes, the second says nothing new.
void HistoryTests::test(std::span<const OutcomeCounts> outcomes, SideCounts draws,
                        Continuation at) {
  for (const auto& [outcome, shown] : outcomes.first(outcomes.size() == 2 ? 1 : outcomes.size())) {
    const Replay::Side first{static_cast<u64>(draws[0]), static_cast<u64>(shown[0])};
    const Replay::Side second{static_cast<u64>(draws[1]), static_cast<u64>(shown[1])};
    const double needed =
        stats::least_fisher_p_value(first.reached, second.reached, first.matched + second.matched) /
        level_;
    if (needed > share_left_) continue;
    const double share = needed > share_left_ / 2 ? share_left_ : share_left_ / 2;
    share_left_ -= share;
    const double adjusted = stats::fisher_p_value(first, second) / share;
    if (adjusted >= p_value) continue;
    p_value = adjusted;
    at.outcome = outcome;
    best = {at, share, -std::log(p_value)};
  }
}

}  // namespace tracegap::recorded
