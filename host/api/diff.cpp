#include "tracegap/diff.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/api/model_diff.hpp"
#include "host/api/timed_compare.hpp"
#include "host/base/checks.hpp"
#include "host/base/stopwatch.hpp"
#include "host/live/model_simulator.hpp"

namespace tracegap {
namespace {

/// However long the files took to read, the comparison gets the lesser of these.
constexpr double kLeastShareOfLimit = 0.5;
constexpr double kLeastSeconds = 0.75;
/// A sampled run is asked to end at this part of its time, which leaves it room to wind up.
constexpr double kSamplingShare = 0.95;

bool only_samples(const CompareOptions& options) {
  return options.black_box || options.method != Method::kAuto;
}

Diff as_diff(Comparison comparison) {
  Diff result;
  result.verdict = comparison.verdict;
  result.estimate = comparison.estimate;
  result.witness = comparison.witness;
  result.policy = comparison.policy;
  if (comparison.method != Method::kTransitions) result.methods.push_back(DiffMethod::kEpisodes);
  if (comparison.coverage) result.methods.push_back(DiffMethod::kTransitions);
  result.decided = comparison.verdict != Verdict::kUndecided;
  result.stopped = comparison.interrupted ? Stop::kInterrupted : comparison.stopped;
  result.shortfall = comparison.shortfall;
  result.rewards_left_out = comparison.rewards_left_out;
  result.variation_bound = comparison.variation_bound;
  result.clipped = comparison.clipped;
  result.episodes = comparison.episodes;
  result.notes = comparison.notes;
  result.comparison = std::move(comparison);
  return result;
}

Diff diff_in(double seconds, const AnySystem& first, const AnySystem& second,
             const DiffOptions& options) {
  CompareOptions sampling = options.comparing;
  if (!live::are_models(first, second) || sampling.method == Method::kTransitions) {
    require(options.narrowing.measure == TraceMeasure::kDivergence,
            "`measure` needs two models. Sampling gives only the divergence.");
    sampling.time_limit = seconds * kSamplingShare;
    return as_diff(compare(first, second, sampling));
  }
  sampling.time_limit.reset();
  const CompareOptions defaults;
  require(!sampling.steps && sampling.atol == defaults.atol && sampling.rtol == defaults.rtol &&
              !sampling.agent,
          "`steps`, `atol`, `rtol` and `policy` need a simulator, or `method=transitions`.");
  const auto& models = std::pair(std::get<Model>(first), std::get<Model>(second));
  if (!only_samples(sampling)) return diff_models(models.first, models.second, options, seconds);
  return as_diff(compare_for(models.first, models.second, sampling, seconds * kSamplingShare));
}

void check_diff_options(const DiffOptions& options) {
  check_ranges(options.narrowing);
  check_options(options.comparing);
  require(
      options.narrowing.measure == TraceMeasure::kDivergence || !only_samples(options.comparing),
      fmt::format("`measure` is worked out from the models, which `{}` leaves to sampling. "
                  "Leave one of them out.",
                  options.comparing.black_box ? "black_box" : "method"));
}

}  // namespace

Diff diff(const AnySystem& first, const AnySystem& second, const DiffOptions& options) {
  const Stopwatch stopwatch;
  check_diff_options(options);
  const double limit = options.narrowing.time_limit;
  const double least = std::min(limit * kLeastShareOfLimit, kLeastSeconds);
  Diff result = diff_in(std::max(limit - options.seconds_spent, least), first, second, options);
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace tracegap
