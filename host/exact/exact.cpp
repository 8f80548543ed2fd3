#include "tracegap/exact.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/base/checks.hpp"
#include "host/base/stopwatch.hpp"
#include "host/equivalence/trace_search.hpp"
#include "host/exact/belief_graph.hpp"
#include "host/exact/best_tests.hpp"
#include "tracegap/evaluate.hpp"

namespace tracegap {
namespace {

/// Equivalent models leave rewards near 1e-32, and real differences go down to about this.
constexpr double kFinest = 1e-12;

/// Rounding and merging move each probability by under 1e-13 of itself a step. This bounds what
/// that does to a value, by Cauchy's inequality.
double rounding_margin(double value, u32 depth) {
  const double summed = (depth + 1) * value;
  return 1e-12 * (depth + 1) * (std::sqrt(summed) + summed);
}

class Solver {
 public:
  Solver(const Model& first, const Model& second, const GivenPolicy* policy,
         const ExactOptions& options)
      : options_(options),
        pair_(align(first, second, options.matching)),
        systems_(pair_),
        controller_(policy != nullptr ? make_controller(*policy, first, pair_) : nullptr),
        workers_(options.threads),
        steps_(options.horizon + (pair_.reset_step ? 1 : 0)),
        graph_(systems_, {steps_, options.gamma, controller_.get(), options.max_memory / 4 * 3},
               workers_) {}

  Bounds run() && {
    // It has half of the time, so that a huge model still gets bounds.
    const TraceSearch search =
        find_separating_trace(systems_, {1e-9, options_.max_memory / 2, steps_,
                                         [&] { return keep_going(options_.time_limit / 2); }});
    const bool agree = search.end == TraceSearch::End::kFinished && !search.found;
    if (result_.stopped != Bounds::Stop::kInterrupted) {
      result_.stopped = Bounds::Stop::kTolerance;
      if (!agree) tighten();
    }
    graph_.settle();
    BestTests tests = best_tests(graph_, systems_);
    result_.policy = {pair_.actions,    pair_.observations, std::move(tests.policy),
                      options_.horizon, options_.gamma,     pair_.reset_step};
    if (agree) {
      result_.high = kFinest;
    } else {
      const BeliefGraph::Node& root = graph_.root();
      result_.divergence = std::min(root.lower, 2.0);
      result_.low = std::max(root.lower - rounding_margin(root.lower, graph_.depth()), 0.0);
      result_.high = std::min(root.upper + rounding_margin(root.upper, graph_.depth()), 2.0);
      if (tests.weightiest) accept(*tests.weightiest);
      if (search.found && !controller_) accept(search.found->steps);
      if (!result_.witness) result_.low = 0;
    }
    result_.histories = graph_.expanded();
    result_.notes = pair_.notes;
    result_.clipped = systems_.report_clipping(result_.notes);
    result_.seconds = stopwatch_.seconds();
    return std::move(result_);
  }

 private:
  bool keep_going(double time_limit) {
    const BeliefGraph::Node& root = graph_.root();
    if (options_.on_progress &&
        !options_.on_progress({root.lower, std::min(root.upper, 2.0), graph_.expanded()})) {
      result_.stopped = Bounds::Stop::kInterrupted;
    } else if (stopwatch_.seconds() >= time_limit) {
      result_.stopped = Bounds::Stop::kTimeLimit;
    }
    return result_.stopped == Bounds::Stop::kTolerance;
  }

  [[nodiscard]] bool close_enough() const {
    const BeliefGraph::Node& root = graph_.root();
    // Half, which leaves room for the margins.
    return root.upper - root.lower <= std::max(options_.tolerance * root.lower, kFinest) / 2;
  }

  void tighten() {
    for (double threshold = 1; !close_enough() && threshold > 1e-290; threshold /= 2) {
      if (graph_.refine(threshold, [&] { return keep_going(options_.time_limit); })) continue;
      if (graph_.out_of_memory()) result_.stopped = Bounds::Stop::kMemoryLimit;
      if (close_enough()) result_.stopped = Bounds::Stop::kTolerance;
      return;
    }
  }

  /// Takes the first trace that separates the systems as they are used here, clipping included.
  void accept(std::span<const IndexedStep> trace) {
    if (result_.witness) return;
    Witness witness = systems_.witness(trace);
    const double doubt = witness.p_first * std::min(systems_[0].sensitivity(trace, 1e-13), 1.0) +
                         witness.p_second * std::min(systems_[1].sensitivity(trace, 1e-13), 1.0);
    if (!separated(witness.p_first, witness.p_second) ||
        std::abs(witness.p_first - witness.p_second) <= std::min(doubt, 1e-6)) {
      return;
    }
    result_.verdict = Verdict::kDifferent;
    result_.witness = std::move(witness);
  }

  const ExactOptions& options_;
  Stopwatch stopwatch_;
  AlignedPair pair_;
  Predictors systems_;
  std::unique_ptr<Controller> controller_;
  kernels::Workers workers_;
  u32 steps_;
  BeliefGraph graph_;
  Bounds result_;
};

Bounds solve(const Model& first, const Model& second, const GivenPolicy* policy,
             const ExactOptions& options) {
  check_ranges(options);
  return Solver(first, second, policy, options).run();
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
