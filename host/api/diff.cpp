#include "tracegap/diff.hpp"

#include <algorithm>

#include "host/api/model_diff.hpp"
#include "host/api/planner.hpp"
#include "host/api/timed_compare.hpp"
#include "host/core/stopwatch.hpp"

namespace tracegap {
namespace {

/// However long the files took to read, the comparison gets the lesser of these.
constexpr double kLeastShareOfLimit = 0.5;
constexpr double kLeastSeconds = 0.75;
/// A sampled run is asked to end at this part of its time, which leaves it room to wind up.
constexpr double kSamplingShare = 0.95;

Diff as_diff(Comparison comparison) {
  Diff result;
  result.verdict = comparison.verdict;
  result.estimate = comparison.estimate;
  result.witness = comparison.witness;
  result.policy = comparison.policy;
  if (comparison.method != Method::kTransitions) result.methods.push_back(DiffMethod::kEpisodes);
  if (comparison.coverage) result.methods.push_back(DiffMethod::kTransitions);
  if (comparison.tokens) result.methods.push_back(DiffMethod::kTokens);
  result.decided = comparison.verdict != Verdict::kUndecided;
  result.stopped = comparison.interrupted ? Stop::kInterrupted : comparison.stopped;
  result.shortfall = comparison.shortfall;
  result.rewards_left_out = comparison.rewards_left_out;
  result.variation_bound = comparison.variation_bound;
  result.clipped = comparison.clipped;
  result.episodes = comparison.episodes;
  result.device = comparison.device;
  result.device_detail = comparison.device_detail;
  result.notes = comparison.notes;
  result.comparison = std::move(comparison);
  return result;
}

}  // namespace

Diff diff(const AnySystem& first, const AnySystem& second, const DiffOptions& options) {
  const Stopwatch stopwatch;
  PairJob job{request_for(options), first, second};
  const MethodEntry& method = Plan(job).first();
  job.narrowing = nullptr;
  const double limit = options.narrowing.time_limit;
  const double seconds =
      std::max(limit - options.seconds_spent, std::min(limit * kLeastShareOfLimit, kLeastSeconds));
  Diff result;
  if (method.run == nullptr) {
    result = diff_models(*first.model(), *second.model(), options, seconds);
  } else if (method.needs == &Abilities::tables) {
    result = as_diff(compare_for(job, seconds * kSamplingShare));
  } else {
    job.options.time_limit = seconds * kSamplingShare;
    result = as_diff(run_job(job));
    if (job.options.same_seed) result.methods = {DiffMethod::kSameSeed};
  }
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace tracegap
