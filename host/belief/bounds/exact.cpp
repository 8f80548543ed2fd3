#include "tracegap/exact.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/belief/bounds/belief_graph.hpp"
#include "host/belief/bounds/best_tests.hpp"
#include "host/belief/bounds/kl_rate.hpp"
#include "host/belief/proof/footprint.hpp"
#include "host/belief/proof/precise.hpp"
#include "host/belief/proof/trace_search.hpp"
#include "host/core/checks.hpp"
#include "host/core/stopwatch.hpp"
#include "host/systems/model/model_data.hpp"
#include "host/systems/model/reward_stages.hpp"
#include "tracegap/evaluate.hpp"

namespace tracegap {
namespace {

/// Once clipped, a PSR's predictions that are further apart than this differ in fact, whatever the
/// reason.
constexpr double kMostDoubt = 1e-6;

std::string why_undecided(Bounds::Stop stop) {
  std::string text = "The run stopped before it found a difference or ruled one out.";
  if (stop == Bounds::Stop::kInterrupted) return text;
  return fmt::format("{} Raise `{}`, or lower `horizon`.", text,
                     stop == Bounds::Stop::kTimeLimit ? "time_limit" : "max_memory");
}

class Solver {
 public:
  Solver(const Model& first, const Model& second, const GivenPolicy* policy,
         const ExactOptions& options)
      : options_(options),
        memory_(memory_left(options.max_memory, resident_bytes(first) + resident_bytes(second))),
        pair_(align(first, second, options.matching, Keep::kWritten, options.max_memory)),
        systems_(pair_),
        scoring_(pair_, options.measure, options.gamma),
        controller_(policy != nullptr ? make_controller(*policy, first, pair_) : nullptr),
        workers_(options.threads),
        steps_(options.horizon + (pair_.reset_step ? 1 : 0)),
        same_digits_(first.data().lost_digits == second.data().lost_digits) {}

  Bounds run() && {
    // It has half of the time, so that a huge model still gets bounds.
    const TraceSearch search = find_separating_trace(
        systems_,
        {kTraceTolerance, memory_, steps_, [&] { return keep_going(options_.time_limit / 2); }});
    const bool agree = search.end == TraceSearch::End::kFinished && !search.found;
    const auto start_afresh = [&] {
      if (result_.stopped != Bounds::Stop::kInterrupted) result_.stopped = Bounds::Stop::kTolerance;
    };
    start_afresh();
    if (has_kl_rate(pair_, options_.measure)) {
      const double end = stopwatch_.seconds() + options_.time_limit / 4;
      result_.kl_rate = kl_rate(systems_, memory_, [&] { return keep_going(end); });
      start_afresh();
    }
    const auto in_time = [&] { return keep_going(options_.time_limit); };
    graph_ = std::make_unique<BeliefGraph>(
        systems_,
        BeliefGraph::Setting{steps_, options_.gamma, controller_.get(), memory_, options_.measure},
        workers_, [&] { return !agree && in_time(); });
    if (!agree && result_.stopped != Bounds::Stop::kInterrupted) tighten(in_time);
    graph_->settle();
    BestTests tests = best_tests(*graph_, systems_);
    result_.policy = {pair_.actions,    pair_.observations, std::move(tests.policy),
                      options_.horizon, options_.gamma,     pair_.reset_step};
    if (agree) {
      result_.proved = search.proved_equal && same_digits_;
      result_.high = scoring_.most_if_agreeing(result_.proved);
    } else {
      const BeliefGraph::Node& root = graph_->root();
      const Estimate bounds = scoring_.widened(root.lower, root.upper, graph_->depth());
      result_.divergence = bounds.divergence;
      result_.low = bounds.low;
      result_.high = bounds.high;
      if (std::isinf(root.lower) && tests.weightiest) require_forbidden(pair_, *tests.weightiest);
      if (tests.weightiest) accept(*tests.weightiest, search);
      if (search.found && !controller_) accept(search.found->steps, search);
      if (!result_.witness) result_.low = 0;
      result_.decided = result_.witness || result_.stopped == Bounds::Stop::kTolerance;
    }
    result_.histories = graph_->expanded();
    result_.notes = pair_.notes;
    if (!result_.decided) {
      result_.verdict = Verdict::kUndecided;
      result_.shortfall = why_undecided(result_.stopped);
    }
    result_.clipped = systems_.report_clipping(result_.notes);
    return std::move(result_);
  }

 private:
  bool keep_going(double time_limit) {
    const ExactProgress progress =
        graph_ ? ExactProgress{graph_->root().lower,
                               std::min(graph_->root().upper, scoring_.most()), graph_->expanded()}
               : ExactProgress{0, scoring_.most(), 0};
    if (result_.stopped == Bounds::Stop::kInterrupted ||
        (options_.on_progress && !options_.on_progress(progress))) {
      result_.stopped = Bounds::Stop::kInterrupted;
    } else if (stopwatch_.seconds() >= time_limit) {
      result_.stopped = Bounds::Stop::kTimeLimit;
    }
    return result_.stopped == Bounds::Stop::kTolerance;
  }

  [[nodiscard]] bool close_enough() const {
    return are_close(graph_->root().lower, graph_->root().upper, options_.tolerance);
  }

  void tighten(const std::function<bool()>& in_time) {
    for (double threshold = 1; !close_enough() && threshold > BeliefGraph::kLeastThreshold;
         threshold /= 2) {
      if (graph_->refine(threshold, in_time)) continue;
      if (graph_->out_of_memory()) result_.stopped = Bounds::Stop::kMemoryLimit;
      if (close_enough()) result_.stopped = Bounds::Stop::kTolerance;
      return;
    }
    result_.stopped = Bounds::Stop::kTolerance;
  }

  /// Takes the first trace that separates the systems as they are used here, clipping included.
  void accept(std::span<const IndexedStep> trace, const TraceSearch& search) {
    if (result_.witness) return;
    Witness witness = systems_.witness(trace);
    const bool has_psr = pair_.written[0].is_psr || pair_.written[1].is_psr;
    const bool is_confirmed = search.found && trace.data() == search.found->steps.data();
    if (is_confirmed && !has_psr) {
      // Its gap may have built up over its steps, with little of it in the last.
      witness = {pair_.spell(trace), search.found->last_step[0], search.found->last_step[1]};
    } else if (!last_step_differs(witness, trace)) {
      return;
    }
    // Under a given policy, the difference that the search found may be out of reach.
    result_.proved = search.found && !controller_;
    if (!result_.proved && !has_psr && !survives_precision(trace)) return;
    result_.verdict = Verdict::kDifferent;
    result_.witness = std::move(witness);
  }

  /// With no time left to find out, the doubles are believed and nothing is proved.
  bool survives_precision(std::span<const IndexedStep> trace) {
    const double deadline = std::min(options_.time_limit, stopwatch_.seconds()) + kSecondsToConfirm;
    Budget budget(memory_, [&] { return stopwatch_.seconds() < deadline; });
    try {
      const auto [p_first, p_second] = precise_chances(pair_, trace, budget).last_step;
      result_.proved = separated(p_first, p_second);
      return result_.proved;
    } catch (const Budget::Stopped&) {
      return true;
    }
  }

  [[nodiscard]] bool last_step_differs(const Witness& witness,
                                       std::span<const IndexedStep> trace) const {
    const double doubt =
        systems_[0].sensitivity(trace, kStepError) + systems_[1].sensitivity(trace, kStepError);
    return separated(witness.p_first, witness.p_second) &&
           std::abs(witness.p_first - witness.p_second) > std::min(doubt, kMostDoubt);
  }

  const ExactOptions& options_;
  Stopwatch stopwatch_;
  u64 memory_;
  AlignedPair pair_;
  Predictors systems_;
  Scoring scoring_;
  std::unique_ptr<Controller> controller_;
  kernels::Workers workers_;
  u32 steps_;
  bool same_digits_;
  std::unique_ptr<BeliefGraph> graph_;  ///< Made after the search.
  Bounds result_;
};

Bounds solve(const Model& first, const Model& second, const GivenPolicy* policy,
             const ExactOptions& options) {
  const Stopwatch stopwatch;
  check_ranges(options);
  Bounds result =
      run_stages_for(options.time_limit, reward_stages(first, second, options.matching, policy),
                     [&](const Matching& matching, double left) {
                       ExactOptions stage = options;
                       stage.matching = matching;
                       stage.time_limit = left;
                       return Solver(first, second, policy, stage).run();
                     });
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace

Bounds exact(const Model& first, const Model& second, const ExactOptions& options) {
  return solve(first, second, nullptr, options);
}

Bounds evaluate_exactly(const Model& first, const Model& second, const GivenPolicy& policy,
                        const ExactOptions& options) {
  return solve(first, second, &policy, options);
}

}  // namespace tracegap
