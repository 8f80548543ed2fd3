#include "tracegap/compare.hpp"

#include <fmt/format.h>

#include <utility>

#include "host/api/devices.hpp"
#include "host/api/live_compare.hpp"
#include "host/api/sampled_rewards.hpp"
#include "host/api/within.hpp"
#include "host/base/checks.hpp"
#include "host/base/stopwatch.hpp"
#include "host/equivalence/footprint.hpp"
#include "host/estimate/estimator.hpp"
#include "host/paper/runs.hpp"
#include "host/policy/controller.hpp"
#include "host/sources/controller_script.hpp"
#include "host/sources/footprint.hpp"
#include "host/sources/model_pair.hpp"
#include "tracegap/evaluate.hpp"

namespace tracegap {
namespace {

/// Models that take this much need a tenth of a second or more for each stage before the first
/// round.
constexpr u64 kSlowToPrepareBytes = u64{64} << 20;

Comparison interrupted_before_running(const Stopwatch& stopwatch) {
  Comparison result;
  result.verdict = Verdict::kUndecided;
  result.shortfall = "The run stopped before it had drawn an episode.";
  result.search.first_step_bound = 1;
  result.interrupted = true;
  result.stopped = Stop::kInterrupted;
  result.device_detail = "nothing was run";
  result.seconds = stopwatch.seconds();
  return result;
}

Comparison simulate_as_the_paper(AlignedPair models, const CompareOptions& options,
                                 const kernels::Workers& workers) {
  Devices devices(options, workers);
  Comparison result =
      paper::compare_runs(std::move(models), options, workers,
                          [&](ModelPair& pair, const kernels::PaperEpisode& episode) {
                            return devices.make_backend(pair.systems(), episode);
                          });
  devices.describe(result);
  return result;
}

Comparison simulate_once(const Model& first, const Model& second, const GivenPolicy* policy,
                         CompareOptions options) {
  const Stopwatch stopwatch;
  if (options.within) return compare_within(first, second, policy, options);
  const u64 left = memory_for_search(first, second, options);
  const bool slow_to_prepare =
      resident_bytes(first) + resident_bytes(second) >= kSlowToPrepareBytes;
  options.max_memory = left;
  const auto asked_to_stop = [&] {
    return slow_to_prepare && options.on_progress && !options.on_progress({0, 1, false});
  };
  if (asked_to_stop()) return interrupted_before_running(stopwatch);
  const kernels::Workers workers(options.threads);
  if (options.method == Method::kPaper) {
    require(policy == nullptr,
            "`method=paper` learns its own policy. Leave it out to evaluate a given one.");
    require(options.sampler != Sampler::kCrowds,
            "`method=paper` follows each episode's four processes, which `sampler=crowds` cannot. "
            "Leave one of them out.");
    Comparison result =
        simulate_as_the_paper(align(first, second, options.matching), options, workers);
    result.seconds = stopwatch.seconds();
    return result;
  }
  const bool steers = !options.black_box && policy == nullptr;
  AlignedPair models = align(first, second, options.matching,
                             steers ? Keep::kWritten : Keep::kNormalised, options.max_memory);
  if (asked_to_stop()) return interrupted_before_running(stopwatch);
  ModelPair pair(std::move(models), options.seed, workers);
  if (asked_to_stop()) return interrupted_before_running(stopwatch);
  const AlignedPair& aligned = pair.predictors().pair();
  const auto script =
      policy != nullptr ? script_for(make_controller(*policy, first, aligned)) : nullptr;
  Devices devices(options, workers);
  pair.use(devices.make_backend(pair.systems(), kernels::ConditionedEpisode{}));
  const bool in_crowds = options.sampler == Sampler::kAuto
                             ? crowds_pay(pair.predictors(), options.episodes)
                             : options.sampler == Sampler::kCrowds;
  // The tree has half of the memory.
  if (in_crowds) pair.deal_crowds({.max_bytes = options.max_memory / 4});

  Comparison result = estimate::run_estimator(pair, options, workers, script.get(), {},
                                              steers ? &pair.predictors() : nullptr);
  result.sampler = in_crowds ? Sampler::kCrowds : Sampler::kEpisodes;
  result.notes.insert(result.notes.begin(), aligned.notes.begin(), aligned.notes.end());
  result.clipped = pair.predictors().report_clipping(result.notes);
  devices.describe(result);
  result.seconds = stopwatch.seconds();
  return result;
}

Comparison simulate(const Model& first, const Model& second, const GivenPolicy* policy,
                    const CompareOptions& options) {
  if (options.method == Method::kTransitions) return live::run_live(first, second, policy, options);
  check_options(options);
  const CompareOptions defaults;
  for (const auto& [name, is_given] : {std::pair{"steps", options.steps.has_value()},
                                       {"time_limit", options.time_limit.has_value()},
                                       {"atol", options.atol != defaults.atol},
                                       {"rtol", options.rtol != defaults.rtol},
                                       {"policy", static_cast<bool>(options.agent)}}) {
    require(!is_given, fmt::format("`{}` needs a simulator, or `method=transitions`.", name));
  }
  return sample_in_stages(
      first, second, policy, options, reward_stages(first, second, options.matching, policy),
      [&](const CompareOptions& stage) { return simulate_once(first, second, policy, stage); });
}

}  // namespace

Comparison compare(const Model& first, const Model& second, const CompareOptions& options) {
  return simulate(first, second, nullptr, options);
}

Comparison evaluate(const Model& first, const Model& second, const GivenPolicy& policy,
                    const CompareOptions& options) {
  return simulate(first, second, &policy, options);
}

}  // namespace tracegap
