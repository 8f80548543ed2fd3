// `compare` and `evaluate` with `within`.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/api/devices/devices.hpp"
#include "host/api/runs.hpp"
#include "host/api/sampled_rewards.hpp"
#include "host/api/within_stages.hpp"
#include "host/core/stopwatch.hpp"
#include "host/core/text.hpp"

namespace tracegap {
namespace {

/// Where closeness is out of reach, the search for a difference gets at most some seconds' worth.
constexpr u64 kModelSearchEpisodes = 10'000'000;
constexpr u64 kLiveSearchEpisodes = 50'000;
/// With fewer episodes or steps left, it is not begun.
constexpr u64 kLeastSearch = 1000;
/// Each stage has other random numbers than the rest, and than the stages of nearby seeds.
constexpr u64 kSeedStride = 0x9e3779b97f4a7c15;

/// Half of alpha is for the upper bound. Two stages give lower bounds, and each gets a quarter.
class WithinRun {
 public:
  explicit WithinRun(const PairJob& job)
      : job_(job),
        is_live_(!job.both_can(&Abilities::tables)),
        alpha_(options_.alpha),
        terms_{options_.within.value_or(0), {alpha_.take(0.25), alpha_.take(0.5)}} {}

  Comparison run() && {
    try {
      if (is_live_ || options_.black_box || !settle_from_tables()) sample();
    } catch (const SimulatorError& error) {
      // Only the first stage's result speaks of `within`.
      if (!has_sampled_) result_ = error.so_far();
      result_.interrupted = true;
      throw SimulatorError(error.what(), finished());
    }
    return finished();
  }

 private:
  bool settle_from_tables() {
    // A device that was insisted on must be there, though it may not be needed.
    const kernels::Workers one(1);
    const Devices checked(options_, one);
    result_ = bound_from_tables(job_, terms_.within);
    terms_.known = {bounds_in(result_), {0, result_.variation_bound.value_or(1)}};
    return result_.verdict != Verdict::kUndecided || result_.interrupted;
  }

  static closeness::BoundPair bounds_in(const Comparison& result) {
    const Estimate bounds = result.estimate.value_or(Estimate{0, 0, closeness::kMostDivergence});
    return {bounds.low, bounds.high};
  }

  void sample() {
    auto [sampled, gave_up] = bound_by_sampling(job_, terms_);
    if (!sampled.witness) sampled.witness = std::move(result_.witness);
    result_ = std::move(sampled);
    has_sampled_ = true;
    if (gave_up) seek_a_difference();
  }

  /// A later stage, with this part of what is left. Empty if that is too little.
  std::optional<PairJob> next_stage(u64 parts) {
    PairJob job = job_;
    CompareOptions& stage = job.options;
    stage.seed += ++stages_ * kSeedStride;
    const u64 episodes = job_.most_episodes();
    stage.episodes = (episodes - std::min(episodes, result_.episodes)) / parts;
    if (stage.steps) stage.steps = (*stage.steps - std::min(*stage.steps, result_.steps)) / parts;
    if (stage.time_limit)
      stage.time_limit =
          (*stage.time_limit - stopwatch_.seconds() + result_.compile_seconds) / as_double(parts);
    if (std::min(job.most_episodes(), stage.steps.value_or(kLeastSearch)) < kLeastSearch ||
        stage.time_limit.value_or(1) <= 0)
      return std::nullopt;
    if (!options_.on_progress) return job;
    stage.on_progress = [this](const Progress& own) {
      return options_.on_progress({result_.episodes + own.episodes, 1, own.evaluating,
                                   result_.steps + own.steps, own.share});
    };
    return job;
  }

  void charge(const Comparison& stage) {
    result_.episodes += stage.episodes;
    result_.process_steps += stage.process_steps;
    result_.steps += stage.steps;
    result_.compile_seconds += stage.compile_seconds;
    result_.interrupted = stage.interrupted;
  }

  /// The bounds go breadth first, and the ordinary search much deeper. Its interval does not hold
  /// at all times, so it only proposes a tester.
  void seek_a_difference() {
    std::optional<PairJob> search = next_stage(2);
    if (!search) return;
    search->options.within.reset();
    search->options.early_stop = false;
    search->options.method = Method::kConditioned;
    search->options.episodes =
        std::min(search->most_episodes(), is_live_ ? kLiveSearchEpisodes : kModelSearchEpisodes);
    const Comparison found = run_job(*search);
    charge(found);
    if (found.interrupted) return;
    if (found.verdict != Verdict::kDifferent) {
      result_.shortfall += fmt::format(" A search of {} more episodes found no difference.",
                                       grouped(found.episodes));
      return;
    }
    if (found.witness) result_.witness = found.witness;
    if (found.estimate && found.estimate->divergence > terms_.within) try_tester(found.policy);
    if (result_.verdict == Verdict::kUndecided)
      result_.shortfall +=
          " A search found a difference, but did not show it to be above `within`.";
  }

  void try_tester(const Policy& tester) {
    std::optional<PairJob> stage = next_stage(1);
    if (!stage) return;
    const GivenPolicy given{tester, "the search's policy"};
    if (stage->policy == nullptr) stage->policy = &given;
    Comparison tried = bound_by_sampling(*stage, {.within = terms_.within,
                                                  .risks = {alpha_.take_rest(), terms_.risks.upper},
                                                  .may_give_up = false})
                           .result;
    charge(tried);
    const closeness::BoundPair known = bounds_in(result_);
    const double low = std::clamp(bounds_in(tried).low, known.low, known.high);
    result_.estimate = {std::clamp(tried.estimate.value_or(Estimate{}).divergence, low, known.high),
                        low, known.high};
    if (tried.verdict != Verdict::kDifferent) return;
    result_.verdict = Verdict::kDifferent;
    result_.shortfall.clear();
    result_.witness = std::move(tried.witness);
    result_.policy = std::move(tried.policy);
    result_.details = std::move(tried.details);
    result_.search = tried.search;
  }

  Comparison finished() {
    const double high = bounds_in(result_).high;
    result_.upper_bound = high;
    result_.variation_bound = result_.variation_bound.value_or(1);
    if (result_.verdict != Verdict::kUndecided) result_.stopped = Stop::kVerdict;
    if (result_.interrupted) result_.stopped = Stop::kInterrupted;
    // A first step's reward is at most the whole, and holds the square of each of its gaps.
    result_.search.first_step_bound = std::min(std::sqrt(high), 1.0);
    result_.p_value = result_.verdict == Verdict::kDifferent ? options_.alpha : 1;
    if (result_.verdict == Verdict::kClose) result_.witness.reset();
    result_.seconds = stopwatch_.seconds();
    return std::move(result_);
  }

  const PairJob& job_;
  const CompareOptions& options_ = job_.options;
  bool is_live_;
  stats::Ledger alpha_;
  closeness::Requirement terms_;
  Stopwatch stopwatch_;
  Comparison result_;
  bool has_sampled_ = false;
  u64 stages_ = 0;
};

}  // namespace

Comparison run_within(const PairJob& job, Plan& /*plan*/) {
  const auto bound = [](const PairJob& stage) { return WithinRun(stage).run(); };
  return job.both_can(&Abilities::tables) ? sample_in_stages(job, bound) : bound(job);
}

}  // namespace tracegap
