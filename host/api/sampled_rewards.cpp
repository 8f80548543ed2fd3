#include "host/api/sampled_rewards.hpp"

#include <algorithm>
#include <utility>

#include "host/belief/proof/footprint.hpp"
#include "host/belief/proof/trace_search.hpp"
#include "host/core/memory.hpp"
#include "host/core/stopwatch.hpp"
#include "host/methods/tree/findings.hpp"
#include "host/systems/model/reward_stages.hpp"
#include "host/systems/model/rewards.hpp"

namespace tracegap {
namespace {

/// The search of the tables gets about a second of work, counted alike on every machine. It asks
/// whether to go on about once a millisecond.
constexpr u64 kMostTablePolls = 1000;
/// Memory bounds the work under a given policy.
constexpr u64 kPolicySpareBytes = u64{24} << 20;

class RewardSampling {
 public:
  using Sample = std::function<Comparison(const PairJob&)>;

  RewardSampling(const PairJob& job, const Sample& sample) : job_(job), sample_(sample) {}

  Comparison run() {
    const RewardStages stages = reward_stages(first_, second_, options_.matching, policy_);
    return run_stages(
        stages, [&](const Matching& matching) { return sample(stage_with(matching)); },
        [&](const Matching& matching, const Comparison& before) {
          return second_stage(stages.first, matching, before);
        });
  }

 private:
  [[nodiscard]] PairJob stage_with(const Matching& matching) const {
    PairJob stage = job_;
    stage.options.matching = matching;
    return stage;
  }

  [[nodiscard]] Comparison sample(const PairJob& stage) const {
    try {
      return sample_(stage);
    } catch (const Abandoned& stopped) {
      Comparison result;
      result.verdict = Verdict::kUndecided;
      result.shortfall = stopped.what();
      result.search.first_step_bound = 1;
      result.interrupted = true;
      result.stopped = Stop::kInterrupted;
      result.device_detail = "nothing was run";
      return result;
    }
  }

  Comparison second_stage(const Matching& plain, const Matching& paying, Comparison before) {
    interrupted_ = before.interrupted;
    progress_ = {before.episodes, before.p_value, false};
    const Verdict known = interrupted_ ? Verdict::kUndecided : from_tables(paying);
    if (known == Verdict::kEquivalent) return before;
    if (interrupted_) {
      before.interrupted = true;
      before.stopped = Stop::kInterrupted;
      return with_rewards_unchecked(std::move(before));
    }
    Comparison paid = sample_with(paying, before);
    if (options_.within) return paid;
    const bool is_confirmed =
        known == Verdict::kDifferent || (paid.witness && separates(*paid.witness));
    if (paid.verdict == Verdict::kDifferent) return is_confirmed ? paid : before;
    if (paid.interrupted) return with_rewards_unchecked(std::move(paid));
    if (known == Verdict::kDifferent && (list_other_rewards(first_, second_, paying) ||
                                         from_tables(plain) != Verdict::kDifferent)) {
      paid.verdict = Verdict::kUndecided;
      paid.shortfall =
          "The models' tables show that they pay otherwise, but the episodes did not. "
          "'tracegap equiv' gives a witness, and `ignore_rewards` leaves rewards out.";
    }
    return paid;
  }

  [[nodiscard]] Comparison sample_with(const Matching& paying, const Comparison& before) const {
    PairJob stage = stage_with(paying);
    if (options_.on_progress) {
      stage.options.on_progress = [&](Progress progress) {
        progress.episodes += before.episodes;
        return options_.on_progress(progress);
      };
    }
    Comparison paid = sample(stage);
    paid.episodes += before.episodes;
    paid.process_steps += before.process_steps;
    return paid;
  }

  bool goes_on() {
    interrupted_ = interrupted_ || (options_.on_progress && !options_.on_progress(progress_));
    return !interrupted_;
  }

  /// Whether the models agree to the horizon, differ, or would take too long to tell.
  Verdict from_tables(const Matching& matching) {
    const u64 tables = resident_bytes(first_) + resident_bytes(second_);
    const AlignedPair pair = align(first_, second_, matching, Keep::kWritten, options_.max_memory);
    u64 polls = 0;
    const TraceSearch search = find_separating_trace(
        Predictors(pair),
        {kTraceTolerance, memory_left(options_.max_memory, tables),
         options_.tree_horizon() + (pair.reset_step ? 1 : 0),
         [&] { return goes_on() && ++polls < kMostTablePolls; }, Question::kShortestWitness, true});
    if (!search.found)
      return search.end == TraceSearch::End::kFinished ? Verdict::kEquivalent : Verdict::kUndecided;
    if (policy_ == nullptr) return Verdict::kDifferent;
    const Bounds bounds =
        evaluate_exactly(first_, second_, *policy_,
                         {.horizon = options_.tree_horizon(),
                          .gamma = 1,
                          .tolerance = 1,
                          .matching = matching,
                          .threads = options_.threads,
                          .max_memory = std::min(memory_limit(options_.max_memory, tables),
                                                 2 * tables + kPolicySpareBytes),
                          .on_progress = [&](const ExactProgress&) { return goes_on(); }});
    return bounds.verdict == Verdict::kUndetected ? Verdict::kEquivalent : bounds.verdict;
  }

  const PairJob& job_;
  const Model& first_ = *job_.first.model();
  const Model& second_ = *job_.second.model();
  const GivenPolicy* policy_ = job_.policy;
  const CompareOptions& options_ = job_.options;
  const Sample& sample_;
  Progress progress_{};
  bool interrupted_ = false;
};

}  // namespace

Comparison sample_in_stages(const PairJob& job,
                            const std::function<Comparison(const PairJob&)>& sample) {
  const Stopwatch stopwatch;
  Comparison result = RewardSampling(job, sample).run();
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace tracegap
