// How rewards enter a comparison of two models. Observations are compared alone first, so that
// where they differ the divergence is theirs. Only then are rewards made part of them.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "host/core/stopwatch.hpp"
#include "tracegap/evaluate.hpp"

namespace tracegap {

/// Each stage either observes rewards or ignores them, so it has no stages of its own.
struct RewardStages {
  Matching first;
  /// Empty where it cannot change the answer.
  std::optional<Matching> second;
  /// Whether one model has rewards that the other lacks.
  bool left_out;
};

/// The policy may be null. One that looks at rewards has them observed from the start.
RewardStages reward_stages(const Model& first, const Model& second, const Matching& matching,
                           const GivenPolicy* policy = nullptr);

/// Whether the tables list other rewards for some state and action. Models that list the same may
/// still pay otherwise, by coming to other states.
bool list_other_rewards(const Model& first, const Model& second, const Matching& matching);

/// The result so far, where time or patience ended before the second stage could begin.
template <class Result>
Result with_rewards_unchecked(Result result) {
  if (result.verdict == Verdict::kUndecided) return result;
  result.verdict = Verdict::kUndecided;
  result.shortfall =
      "The run stopped before it had compared the rewards. Give it longer, or `ignore_rewards`.";
  if constexpr (requires { result.decided; }) result.proved = result.decided = false;
  return result;
}

/// `run_first(matching)` gives a result, and `run_second(matching, that result)` another.
template <class RunFirst, class RunSecond>
auto run_stages(const RewardStages& stages, RunFirst run_first, RunSecond run_second) {
  auto result = run_first(stages.first);
  result.rewards_left_out = stages.left_out;
  if (!stages.second || result.verdict == Verdict::kDifferent) return result;
  auto paid = run_second(*stages.second, std::as_const(result));
  paid.rewards_left_out = stages.left_out;
  if (paid.verdict == Verdict::kDifferent || paid.verdict == Verdict::kUndecided) return paid;
  if constexpr (requires { result.proved; }) result.proved = result.proved && paid.proved;
  if constexpr (requires { result.variation_bound; }) {
    result.variation_bound = std::max(result.variation_bound, paid.variation_bound);
    result.episodes = std::max(result.episodes, paid.episodes);
  }
  for (std::string& note : paid.notes) {
    if (std::ranges::count(result.notes, note) == 0) result.notes.push_back(std::move(note));
  }
  return result;
}

/// The same within one limit of time. `run(matching, seconds left)` runs a stage.
template <class Run>
auto run_stages_for(double seconds, const RewardStages& stages, Run run) {
  const Stopwatch stopwatch;
  return run_stages(
      stages, [&](const Matching& matching) { return run(matching, seconds); },
      [&](const Matching& matching, auto before) {
        const double left = seconds - stopwatch.seconds();
        if (before.stopped == Stop::kTolerance && left <= 0) before.stopped = Stop::kTimeLimit;
        const bool has_run_out = before.stopped == Stop::kInterrupted || left <= 0 ||
                                 (before.stopped == Stop::kTimeLimit && !before.decided);
        return has_run_out ? with_rewards_unchecked(std::move(before)) : run(matching, left);
      });
}

}  // namespace tracegap
