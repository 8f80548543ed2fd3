#include "host/api/model_diff.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include "host/api/timed_compare.hpp"
#include "host/closeness/certifier.hpp"
#include "host/equivalence/footprint.hpp"
#include "host/equivalence/precise.hpp"
#include "host/equivalence/trace_search.hpp"
#include "host/exact/kl_rate.hpp"
#include "host/exact/narrower.hpp"
#include "host/explanation/table_changes.hpp"
#include "host/model/model_data.hpp"
#include "host/model/reward_stages.hpp"

namespace tracegap {
namespace {

/// Where the value is still faint after the first share of the time, run-ups have until the second.
constexpr double kFaintValue = 1e-6;
constexpr double kRunUpsBegin = 0.15;
constexpr double kRunUpsEnd = 0.4;
constexpr std::size_t kMostRunUps = 1 << 14;
/// Parts of the whole time: when the proof gives up, and when the narrowing ends. The rest is for
/// the explanation, and for freeing the searches' memory.
constexpr double kProofEnds = 0.7;
constexpr double kNarrowingEnds = 0.85;
constexpr double kExplainingShare = 0.06;
constexpr double kRateShare = 0.2;
constexpr double kLongestTurnShare = 0.1;
/// People wait for no more of an explanation than this.
constexpr double kMostExplainingSeconds = 1;
/// Below this many histories a second for each thread, episodes see more than trials do. They take
/// over at this part of the time.
constexpr double kSlowTrialRate = 1000;
constexpr double kEpisodesBegin = 0.4;

class ModelDiff {
 public:
  ModelDiff(const Model& first, const Model& second, const DiffOptions& options, double seconds)
      : first_(first),
        second_(second),
        options_(options),
        comparing_(options.comparing),
        seconds_(seconds),
        memory_(
            memory_left(comparing_.max_memory, resident_bytes(first) + resident_bytes(second))) {}

  Diff run() && {
    if (work_from_the_tables()) draw_episodes();
    if (comparing_.within) judge_closeness(*comparing_.within);
    if (interrupted_) result_.stopped = Bounds::Stop::kInterrupted;
    if (!result_.decided) {
      result_.verdict = Verdict::kUndecided;
      result_.shortfall = why_undecided();
    }
    return std::move(result_);
  }

 private:
  /// Returns whether episodes should have the rest of the time.
  bool work_from_the_tables() {
    const AlignedPair pair =
        align(first_, second_, comparing_.matching, Keep::kWritten, comparing_.max_memory);
    const Predictors systems(pair);
    const Scoring scoring(pair, options_.narrowing.measure, comparing_.gamma);
    const u32 steps = comparing_.horizon + (pair.reset_step ? 1 : 0);
    result_.notes = pair.notes;
    result_.certain = true;
    bounds_ = {0, 0, scoring.most()};
    const bool agree = settle_verdict(systems, scoring, steps);
    if (has_kl_rate(pair, scoring.measure())) {
      result_.kl_rate = result_.verdict == Verdict::kEquivalent
                            ? KlRate{0, 0, 0, false}
                            : kl_rate(systems, memory_, until(share_spent() + kRateShare));
    }
    BestTests tests{{Policy::Node{0, {}}}, {}};
    const bool wants_episodes = !agree && narrow(systems, steps, tests);
    if (tests.weightiest) take_weightiest(systems, *tests.weightiest);
    // With no confirmed witness, what was found may be rounding.
    if (!result_.witness) bounds_.low = 0;
    result_.estimate = bounds_;
    if (needs_variation() && !wants_episodes) bound_variation(systems, steps, agree);
    result_.policy = {pair.actions,       pair.observations, std::move(tests.policy),
                      comparing_.horizon, comparing_.gamma,  pair.reset_step};
    result_.clipped = systems.report_clipping(result_.notes);
    if (result_.decided) explain(pair);
    return wants_episodes;
  }

  /// Returns whether the systems agree within the horizon.
  bool settle_verdict(const Predictors& systems, const Scoring& scoring, u32 steps) {
    const auto search_up_to = [&](u32 longest, double end) {
      return find_separating_trace(systems, {kTraceTolerance, memory_, longest, until(end),
                                             Question::kShortestWitness, true});
    };
    const auto agrees = [](const TraceSearch& search) {
      return !search.found && search.end == TraceSearch::End::kFinished;
    };
    const auto is_proof = [&](const TraceSearch& search) {
      return search.proved_equal && first_.data().lost_digits == second_.data().lost_digits;
    };
    const TraceSearch search = search_up_to(~u32{0}, kProofEnds);
    result_.decided = search.found || agrees(search);
    if (result_.decided) result_.methods.push_back(DiffMethod::kProof);
    if (agrees(search)) {
      result_.verdict = Verdict::kEquivalent;
      result_.proved = is_proof(search);
      bounds_.high = result_.proved ? 0 : scoring.most_if_agreeing(false);
      return true;
    }
    if (search.found) take_witness(systems.pair(), search.found->steps, search.found->last_step);
    if (search.found && search.end != TraceSearch::End::kFinished)
      result_.notes.emplace_back("The search was cut short, so there may be a shorter witness.");
    if (search.found && witness_.size() <= steps) return false;
    if (search.complete_length >= steps) {
      bounds_.high = scoring.most_if_agreeing(false);
      return true;
    }
    const TraceSearch near = search_up_to(steps, (share_spent() + kNarrowingEnds) / 2);
    if (near.found) take_witness(systems.pair(), near.found->steps, near.found->last_step);
    if (agrees(near)) bounds_.high = scoring.most_if_agreeing(is_proof(near));
    return agrees(near);
  }

  void take_witness(const AlignedPair& pair, const std::vector<IndexedStep>& trace,
                    const std::array<double, 2>& last_step) {
    // A PSR's sum of terms can pass 1 by rounding.
    const auto tidy = [](double p) { return p > 1 && p < 1 + kFinest ? 1 : p; };
    witness_ = trace;
    result_.witness = {pair.spell(trace), tidy(last_step[0]), tidy(last_step[1])};
    result_.verdict = Verdict::kDifferent;
    result_.proved = result_.decided = true;
  }

  void take_weightiest(const Predictors& systems, const std::vector<IndexedStep>& trace) {
    const AlignedPair& pair = systems.pair();
    if (!result_.witness) {
      Budget budget(memory_, until(1));
      try {
        const TraceChances chances = precise_chances(pair, trace, budget);
        if (std::abs(chances.gap) > kTraceTolerance) take_witness(pair, trace, chances.last_step);
      } catch (const Budget::Stopped&) {
        return;
      }
    }
    if (!result_.witness) return;
    if (std::isinf(bounds_.divergence)) {
      require_forbidden(pair, trace);
      result_.witness = systems.witness(trace);
    } else if (trace != witness_) {
      result_.weightiest = systems.witness(trace);
    }
  }

  /// Returns whether it stopped because the beliefs are too large.
  bool narrow(const Predictors& systems, u32 steps, BestTests& tests) {
    const kernels::Workers workers(comparing_.threads);
    const Narrower* watched = nullptr;
    const auto keep_going = [&] {
      bounds_ = watched->bounds();
      return !is_answered(*watched) && until(kNarrowingEnds)();
    };
    Narrower narrower(systems,
                      {steps, comparing_.gamma, nullptr, memory_, options_.narrowing.measure},
                      seconds_ * kLongestTurnShare, workers, keep_going);
    watched = &narrower;
    if (!witness_.empty() && witness_.size() <= steps) narrower.seed(witness_);
    bool is_slow = false;
    bool has_verdict = false;
    bool has_run_up = false;
    // The first turns come even with no time left: they value the first step.
    do {
      narrower.take_turns();
      if (!has_run_up && share_spent() > kRunUpsBegin && narrower.lower() < kFaintValue &&
          witness_.size() > 1 && witness_.size() < steps) {
        has_run_up = true;
        seed_run_ups(systems, steps, narrower);
      }
      is_slow = options_.narrowing.measure == TraceMeasure::kDivergence &&
                share_spent() > kEpisodesBegin &&
                narrower.trial_rate() < kSlowTrialRate * static_cast<double>(workers.size());
      has_verdict = comparing_.early_stop && result_.decided && !comparing_.within;
    } while (!is_slow && !has_verdict && narrower.can_go_on() && keep_going());
    tests = narrower.best_tests();
    bounds_ = narrower.bounds();
    result_.methods.push_back(DiffMethod::kBeliefSearch);
    if (narrower.trials_lead()) result_.methods.push_back(DiffMethod::kTrials);
    if (is_answered(narrower) || has_verdict) return false;
    if (narrower.can_go_on()) {
      result_.stopped = Bounds::Stop::kTimeLimit;
    } else if (narrower.out_of_memory()) {
      result_.stopped = Bounds::Stop::kMemoryLimit;
    }
    return is_slow;
  }

  /// Trials follow rewards, and a deep difference gives none on the way. A few steps before the
  /// witness may make it likelier, so those are tried, the shortest first.
  void seed_run_ups(const Predictors& systems, u32 steps, Narrower& narrower) {
    const auto in_time = until(kRunUpsEnd);
    const std::size_t reset = systems.pair().reset_step ? 1 : 0;
    const auto witness = std::span(witness_).subspan(reset);
    std::vector<std::vector<IndexedStep>> run_ups{{}};
    for (std::size_t i = 0; i < run_ups.size() && in_time(); ++i) {
      std::vector<IndexedStep> trace = run_ups[i];
      const bool is_at_reset = trace.size() < reset;
      const std::size_t actions = is_at_reset ? 1 : systems.pair().actions.size();
      for (u32 action = 0; action < actions && trace.size() + witness.size() < steps &&
                           run_ups.size() < kMostRunUps;
           ++action) {
        for (const Weighted& seen : systems[0].chances_after(trace, action))
          run_ups.emplace_back(trace).push_back({action, seen.index});
      }
      if (is_at_reset) continue;
      trace.insert(trace.end(), witness.begin(), witness.end());
      if (!systems[0]
               .chances_after(std::span(trace).first(trace.size() - 1), trace.back().action)
               .empty())
        narrower.seed(trace);
    }
  }

  [[nodiscard]] bool is_answered(const Narrower& narrower) const {
    const std::optional<double> within = comparing_.within;
    if (!within) return are_close(narrower.lower(), narrower.upper(), options_.narrowing.tolerance);
    return bounds_.high < *within || bounds_.low > *within ||
           are_close(narrower.lower(), narrower.upper(), 0);
  }

  void explain(const AlignedPair& pair) {
    const bool is_divergence = options_.narrowing.measure == TraceMeasure::kDivergence;
    result_.explanation = explanation::table_changes(
        first_, second_, pair, comparing_,
        {result_.verdict == Verdict::kEquivalent, result_.policy.nodes,
         is_divergence ? std::optional(bounds_.divergence) : std::nullopt, witness_},
        std::min(options_.narrowing.time_limit * kExplainingShare, kMostExplainingSeconds), memory_,
        until(kInfinite));
  }

  void draw_episodes() {
    // The searches' many small blocks would otherwise still count against `max_memory`.
    malloc_trim(0);
    CompareOptions options = comparing_;
    options.within.reset();
    options.time_limit.reset();
    options.on_progress = [&](const Progress&) { return until(kInfinite)(); };
    const double left = seconds_ * (kNarrowingEnds + kExplainingShare) - stopwatch_.seconds();
    Comparison sampled;
    try {
      if (left > 0 && !interrupted_) sampled = compare_for(first_, second_, options, left);
    } catch (const Error& error) {
      result_.notes.push_back(fmt::format("No episodes were drawn: {}", error.what()));
    }
    result_.episodes = sampled.episodes;
    if (sampled.verdict != Verdict::kDifferent) return;
    const bool gains = sampled.estimate && sampled.estimate->low > bounds_.low;
    if (gains || !result_.decided) result_.methods.push_back(DiffMethod::kEpisodes);
    if (!result_.decided) result_.witness = sampled.witness;
    result_.verdict = Verdict::kDifferent;
    result_.decided = true;
    if (!gains) return;
    bounds_.divergence = std::min(sampled.estimate->divergence, bounds_.high);
    bounds_.low = std::min(sampled.estimate->low, bounds_.high);
    result_.estimate = bounds_;
    result_.certain = false;
    result_.policy = std::move(sampled.policy);
    std::erase(result_.methods, DiffMethod::kTrials);
  }

  /// The other measures bound the total variation themselves.
  [[nodiscard]] bool needs_variation() const {
    return comparing_.within && options_.narrowing.measure == TraceMeasure::kDivergence;
  }

  void bound_variation(const Predictors& systems, u32 steps, bool agree) {
    const double within = comparing_.within.value_or(0);
    const auto is_open = [&] {
      return closeness::verdict_for({{0, 0}, variation_}, within) == Verdict::kUndecided;
    };
    if (agree) {
      variation_.high = bounds_.high == 0 ? 0 : kTraceTolerance;
      return;
    }
    if (bounds_.low > within || !until(kNarrowingEnds)()) return;
    const kernels::Workers workers(comparing_.threads);
    const Narrower* watched = nullptr;
    const auto keep_going = [&] {
      const Estimate bounds = watched->bounds();
      variation_ = {bounds.low, bounds.high};
      return is_open() && !are_close(watched->lower(), watched->upper(), 0) &&
             until(kNarrowingEnds)();
    };
    Narrower narrower(systems, {steps, 1, nullptr, memory_, TraceMeasure::kTotalVariation},
                      seconds_ * kLongestTurnShare, workers, keep_going);
    watched = &narrower;
    if (!witness_.empty() && witness_.size() <= steps) narrower.seed(witness_);
    while (keep_going() && narrower.can_go_on()) narrower.take_turns();
    if (!is_open()) return;
    if (narrower.out_of_memory()) result_.stopped = Stop::kMemoryLimit;
    if (share_spent() >= kNarrowingEnds) result_.stopped = Stop::kTimeLimit;
  }

  void judge_closeness(double within) {
    result_.proved = result_.proved && result_.verdict == Verdict::kEquivalent;
    if (needs_variation()) result_.variation_bound = variation_.high;
    result_.verdict = closeness::verdict_for(
        {{bounds_.low, bounds_.high}, needs_variation() ? variation_ : closeness::Interval{0, 0}},
        within);
    result_.decided = result_.verdict != Verdict::kUndecided;
  }

  [[nodiscard]] std::string why_undecided() const {
    const std::optional<double> within = comparing_.within;
    const std::string text =
        !within ? "The run stopped before it found a difference or ruled one out."
        : bounds_.high < *within
            ? "The divergence is below `within`, but the total variation was not shown to be below "
              "its square root."
            : "The run stopped with `within` still between the bounds.";
    return interrupted_ ? text : text + " Raise `time_limit` or `max_memory`, or lower `horizon`.";
  }

  [[nodiscard]] double share_spent() const { return stopwatch_.seconds() / seconds_; }

  /// Reports progress, and allows work up to this part of the time.
  std::function<bool()> until(double end) {
    return [this, end] {
      const double spent = share_spent();
      interrupted_ = interrupted_ ||
                     (options_.on_progress &&
                      !options_.on_progress({result_.verdict, bounds_.low, bounds_.high, spent}));
      return !interrupted_ && spent < end;
    };
  }

  Stopwatch stopwatch_;
  const Model& first_;
  const Model& second_;
  const DiffOptions& options_;
  const CompareOptions& comparing_;
  double seconds_;
  u64 memory_;
  Estimate bounds_{};
  closeness::Interval variation_{0, 1};
  std::vector<IndexedStep> witness_;
  bool interrupted_ = false;
  Diff result_;
};

}  // namespace

Diff diff_models(const Model& first, const Model& second, const DiffOptions& options,
                 double seconds) {
  return run_stages_for(seconds, reward_stages(first, second, options.comparing.matching),
                        [&](const Matching& matching, double left) {
                          DiffOptions stage = options;
                          stage.comparing.matching = matching;
                          return ModelDiff(first, second, stage, left).run();
                        });
}

}  // namespace tracegap
