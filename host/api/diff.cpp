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
  result.device = comparison.device;
  result.device_detail = comparison.device_detail;
  result.notes = comparison.notes;
  result.comparison = std::move(comparison);
  return result;
}

Diff diff_in(double seconds, const AnySystem& first, const AnySystem& second,
             const DiffOptions& options) {
  CompareOptions sampling = options.comparing;
  if (!live::are_models(first, second) || sampling.method == Method::kTransitions) {
    sampling.time_limit = seconds * kSamplingShare;
    return as_diff(compare(first, second, sampling));
  }
  sampling.time_limit.reset();
  const auto& models = std::pair(std::get<Model>(first), std::get<Model>(second));
  if (works_from_tables(sampling))
    return diff_models(models.first, models.second, options, seconds);
  return as_diff(compare_for(models.first, models.second, sampling, seconds * kSamplingShare));
}

}  // namespace

bool works_from_tables(const CompareOptions& options) {
  return !options.black_box && options.method == Method::kAuto;
}

void check_diff_options(const DiffOptions& options, bool for_models) {
  const CompareOptions& comparing = options.comparing;
  check_ranges(options.narrowing);
  check_options(comparing);
  for (const auto& [name, is_given] :
       {std::pair{"measure", options.narrowing.measure != TraceMeasure::kDivergence},
        {"histories", options.narrowing.histories.has_value()}}) {
    require(!is_given || works_from_tables(comparing),
            fmt::format("`{}` is worked out from the models, which `{}` leaves to sampling. "
                        "Leave one of them out.",
                        name, comparing.black_box ? "black_box" : "method"));
  }
  require(for_models || options.narrowing.measure == TraceMeasure::kDivergence,
          "`measure` needs two models. Sampling gives only the divergence.");
  require(for_models || !options.narrowing.histories,
          "`histories` needs two models. Give sampling a budget of `episodes` or `steps`.");
  const CompareOptions defaults;
  require(!for_models || comparing.method == Method::kTransitions ||
              (!comparing.steps && comparing.atol == defaults.atol &&
               comparing.rtol == defaults.rtol && !comparing.agent),
          "`steps`, `atol`, `rtol` and `policy` need a simulator, or `method=transitions`.");
}

Diff diff(const AnySystem& first, const AnySystem& second, const DiffOptions& options) {
  const Stopwatch stopwatch;
  check_diff_options(options, live::are_models(first, second));
  const double limit = options.narrowing.time_limit;
  const double least = std::min(limit * kLeastShareOfLimit, kLeastSeconds);
  Diff result = diff_in(std::max(limit - options.seconds_spent, least), first, second, options);
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace tracegap
