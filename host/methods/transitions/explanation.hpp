#pragma once

#include "host/methods/transitions/locate.hpp"
#include "host/systems/live/recorder.hpp"

namespace tracegap::transitions {

/// A rule for why the bets are won, and how it fares on the pairs that come after.
struct Explanation {
  /// What the rule was found in.
  Sample sample;
  RuleCheck check;
  double merit;
  /// From 1. Each one raises the bar, as it is one more chance to pass by luck.
  u32 attempt;
  bool is_within_tolerance;
  /// As a `RatedRule` has it.
  bool may_be_tolerance;

  [[nodiscard]] double p_value() const {
    if (std::ranges::min(check.episodes) < kLeastEpisodesOnASide) return 1;
    return std::min(check.p_value() * attempt, 1.0);
  }
  /// The verdict is already in, so a rule need only pass at this level.
  [[nodiscard]] bool is_confirmed() const { return p_value() <= 0.01; }
  /// Whether the tolerance explains the win, or until the rule is confirmed, whether it may.
  [[nodiscard]] bool is_tolerated() const {
    return is_confirmed() ? is_within_tolerance : may_be_tolerance;
  }

  [[nodiscard]] TransitionFinding finding(const live::Recorder& recorder, u64 seed) const;
  /// For discrete systems: the actions of an episode that showed the event, and its last two
  /// observations. The rates are among transitions with the same observation and action before.
  [[nodiscard]] std::optional<Witness> witness(const live::Recorder& recorder, Matching matching,
                                               u64 seed) const;
};

/// Those of the pairs that showed the rule's event, cut to about the length that it takes.
std::vector<Tester> testers_for(const Sample& sample, const Rule& rule);
/// If one side starts from far fewer values than the other, which no rule on one reset can say.
std::optional<std::string> note_on_starts(const std::vector<SharedPair>& pairs,
                                          const Features& features);
/// As a `TransitionFinding` has them.
std::string where_text(const Sample& sample, const Rule& rule, const live::Recorder& recorder);
std::string event_text(const Sample& sample, const Rule& rule, const live::Recorder& recorder);

}  // namespace tracegap::transitions
