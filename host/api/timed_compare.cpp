#include "host/api/timed_compare.hpp"

#include <algorithm>

#include "host/api/sampled_rewards.hpp"
#include "host/core/stopwatch.hpp"
#include "host/systems/model/reward_stages.hpp"

namespace tracegap {
namespace {

constexpr u64 kFirstTimedEpisodes = 1 << 17;
/// More than any machine draws in a day, for runs that end when they have an answer.
constexpr u64 kUntilAnswered = 1'000'000'000'000;
/// A run is planned to take this part of the time left, and to be this much larger than the last.
constexpr double kPlannedShare = 0.7;
constexpr double kLeastGrowth = 2;
constexpr double kMostGrowth = 300;
/// Where rewards may have to be compared after them, observations get this part of the time.
constexpr double kShareBeforeRewards = 0.7;

/// A run plans by its budget, so a short one measures the speed for the next. Only the clock
/// decides which is reported, and alpha is not split.
Comparison compare_until(PairJob job, const Stopwatch& stopwatch, double seconds) {
  CompareOptions& options = job.options;
  const bool stops_itself = options.early_stop || options.within;
  const bool is_single = options.episodes || stops_itself;
  u64 episodes = options.episodes.value_or(stops_itself ? kUntilAnswered : kFirstTimedEpisodes);
  bool was_told_to_stop = false;
  std::optional<double> drawing_from;
  options.on_progress = [&, goes_on = options.on_progress](const Progress& progress) {
    if (!drawing_from && progress.episodes > 0) drawing_from = stopwatch.seconds();
    // A stage that uses up its own time is not interrupted.
    if (stopwatch.seconds() >= seconds) return false;
    was_told_to_stop = was_told_to_stop || !goes_on(progress);
    return !was_told_to_stop;
  };
  std::optional<Comparison> last;
  while (true) {
    const double began = stopwatch.seconds();
    drawing_from.reset();
    options.episodes = episodes;
    Comparison result = run_job(job);
    const bool was_cut = result.interrupted;
    if (was_cut && last) result = std::move(*last);
    result.interrupted = was_told_to_stop;
    if (was_cut || (!is_single && result.stopped == Stop::kEpisodes))
      result.stopped = was_told_to_stop ? Stop::kInterrupted : Stop::kTimeLimit;
    const double now = stopwatch.seconds();
    const double preparing = drawing_from.value_or(began) - began;
    const double growth = (kPlannedShare * (seconds - now) - preparing) / (now - began - preparing);
    if (is_single || was_cut || growth < kLeastGrowth || episodes >= kUntilAnswered) return result;
    episodes = static_cast<u64>(static_cast<double>(episodes) * std::min(growth, kMostGrowth));
    last = std::move(result);
  }
}

}  // namespace

Comparison compare_for(PairJob job, double seconds) {
  CompareOptions& options = job.options;
  const Stopwatch stopwatch;
  bool interrupted = false;
  options.on_progress = [&, report = options.on_progress](Progress progress) {
    progress.share = stopwatch.seconds() / seconds;
    interrupted = interrupted || (report && !report(progress));
    return !interrupted && progress.share < 1;
  };
  const bool has_two_stages =
      reward_stages(*job.first.model(), *job.second.model(), options.matching).second.has_value();
  Comparison result = sample_in_stages(job, [&](const PairJob& stage) {
    const bool is_last = !has_two_stages || stage.options.matching.observe_rewards;
    return compare_until(stage, stopwatch, is_last ? seconds : seconds * kShareBeforeRewards);
  });
  result.interrupted = interrupted;
  if (!interrupted && result.stopped == Stop::kInterrupted) result.stopped = Stop::kTimeLimit;
  if (result.verdict == Verdict::kUndecided && result.shortfall.empty() && !interrupted)
    result.shortfall = "The run had no verdict by its `time_limit`. Raise it.";
  return result;
}

}  // namespace tracegap
