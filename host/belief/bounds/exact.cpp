#include "tracegap/exact.hpp"

#include <fmt/format.h>

#include <cmath>

#include "host/belief/bounds/best_tests.hpp"
#include "host/belief/bounds/kl_rate.hpp"
#include "host/belief/proof/written_pair.hpp"
#include "host/core/checks.hpp"
#include "host/core/run_context.hpp"
#include "host/systems/model/reward_stages.hpp"

namespace tracegap {
namespace {

/// Refines the graph until its bounds are close, or a limit stops it.
Stop tighten(BeliefGraph& graph, double tolerance, const std::function<bool()>& keep_going) {
  const auto is_close = [&] {
    return are_close(graph.root().lower, graph.root().upper, tolerance);
  };
  while (!is_close() && graph.can_refine() && graph.refine(keep_going)) continue;
  if (is_close() || (!graph.can_refine() && !graph.out_of_memory())) return Stop::kTolerance;
  return graph.out_of_memory() ? Stop::kMemoryLimit : Stop::kTimeLimit;
}

/// `matching` is that of one stage, which has so many `seconds`.
Bounds solve_stage(const Model& first, const Model& second, const GivenPolicy* policy,
                   const ExactOptions& options, const Matching& matching, double seconds) {
  std::unique_ptr<BeliefGraph> graph;
  ExactProgress progress{};
  RunContext run(seconds, {}, [&] {
    if (graph)
      progress = {graph->root().lower, std::min(graph->root().upper, graph->scoring().most()),
                  graph->expanded()};
    return !options.on_progress || options.on_progress(progress);
  });
  const auto until = [&](double share) {
    return [&run, share] { return run.report() && run.goes_on(share); };
  };
  const WrittenPair pair(first, second, matching, options.max_memory);
  const Scoring scoring(pair.aligned, options.measure, options.gamma);
  const auto controller =
      policy != nullptr ? make_controller(*policy, first, pair.aligned) : nullptr;
  const kernels::Workers workers(options.threads);
  const u32 steps = pair.steps(options.horizon);
  progress.high = scoring.most();

  Bounds result;
  // The proof has half of the time, so that a huge model still gets bounds.
  const TraceSearch search =
      find_separating_trace(pair.systems, {kTraceTolerance, pair.memory, steps, until(0.5)});
  if (has_kl_rate(pair.aligned, options.measure))
    result.kl_rate = kl_rate(pair.systems, pair.memory, until(run.spent_share() + 0.25));
  const auto in_time = until(1);
  graph = std::make_unique<BeliefGraph>(
      pair.systems,
      BeliefGraph::Setting{steps, options.gamma, controller.get(), pair.memory, options.measure},
      workers, [&] { return !search.agrees() && in_time(); });
  if (!search.agrees() && !run.interrupted())
    result.stopped = tighten(*graph, options.tolerance, in_time);
  BestTests tests = best_tests(*graph, pair.systems);
  result.policy = pair.policy(std::move(tests.policy), options.horizon, options.gamma);
  result.histories = graph->expanded();

  if (search.agrees()) {
    result.proved = pair.is_proof(search);
    result.high = scoring.most_if_agreeing(result.proved);
  } else {
    const Estimate bounds =
        scoring.widened(graph->root().lower, graph->root().upper, graph->depth());
    if (tests.weightiest) {
      if (std::isinf(bounds.divergence)) require_forbidden(pair.aligned, *tests.weightiest);
      result.witness = pair.confirm(*tests.weightiest, in_time);
      if (!result.witness) result.stopped = run.why_stopped(result.stopped);
    }
    // Under a given policy, the difference that the search found may be out of reach.
    const bool has_shortest = search.found && !controller;
    if (!result.witness && has_shortest)
      result.witness =
          pair.has_psr() ? pair.confirm(search.found->steps, in_time) : pair.spell(*search.found);
    if (result.witness) result.verdict = Verdict::kDifferent;
    result.proved = result.witness && (has_shortest || !pair.has_psr());
    result.decided = result.witness || (result.stopped == Stop::kTolerance && !run.interrupted());
    result.divergence = bounds.divergence;
    result.low = result.witness ? bounds.low : 0;
    result.high = bounds.high;
  }
  if (run.interrupted()) result.stopped = Stop::kInterrupted;
  if (!result.decided) {
    result.verdict = Verdict::kUndecided;
    result.shortfall = kNoVerdictYet;
    if (!run.interrupted())
      result.shortfall +=
          fmt::format(" Raise `{}`, or lower `horizon`.",
                      result.stopped == Stop::kTimeLimit ? "time_limit" : "max_memory");
  }
  result.notes = pair.aligned.notes;
  result.clipped = pair.systems.report_clipping(result.notes);
  return result;
}

Bounds solve(const Model& first, const Model& second, const GivenPolicy* policy,
             const ExactOptions& options) {
  const Stopwatch stopwatch;
  check_ranges(options);
  Bounds result =
      run_stages_for(options.time_limit, reward_stages(first, second, options.matching, policy),
                     std::bind_front(solve_stage, first, second, policy, options));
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
