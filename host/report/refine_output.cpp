// A mended model's changes and its judgement.
#include <fmt/format.h>

#include <array>

#include "host/core/text.hpp"
#include "host/report/charts.hpp"
#include "host/report/html.hpp"
#include "host/report/recorded_output.hpp"
#include "host/report/summary.hpp"
#include "host/report/transition_output.hpp"
#include "host/report/words.hpp"
#include "host/tools/refine/run.hpp"

namespace tracegap {
namespace report {
namespace {

CompareOptions as_judged(const Refinement& result, const RefineOptions& options) {
  CompareOptions judged = refining::comparing_options(options);
  judged.episodes = result.judgement.episodes;
  return judged;
}

std::string refined_claim(const Comparison& judgement) {
  if (judgement.verdict == Verdict::kUndecided) return "the result could not be judged";
  return fmt::format("{} ({}){}{}",
                     judgement.verdict == Verdict::kDifferent
                         ? "fresh episodes still tell the result from the system"
                         : "fresh episodes show no difference from the result",
                     p_value_text(judgement.p_value),
                     judgement.interrupted ? ", when the run was interrupted" : "",
                     rewards_clause(judgement.rewards_left_out));
}

std::string place_of(const Refinement::Change& change) {
  if (change.next.empty()) {
    return fmt::format("in {}{}, see {}", change.state,
                       change.action.empty() ? "" : " after " + change.action, change.observation);
  }
  return fmt::format("{} {}{}",
                     change.action.empty()
                         ? "start in"
                         : fmt::format("from {}, {} leads to", change.state, change.action),
                     change.next, change.observation.empty() ? "" : ", see " + change.observation);
}

std::string what_changed(const Refinement& result, const RefineOptions& options) {
  if (options.states)
    return fmt::format("{}, from nothing",
                       counted(result.model.states().size(), "state", "states"));
  if (result.rows == 0) return "nothing";
  std::string text = counted(result.rows, "distribution", "distributions");
  if (!result.added_states.empty()) text += "; new states: " + list_names(result.added_states);
  if (!result.added_observations.empty())
    text += "; new observations: " + list_names(result.added_observations);
  return text;
}

std::string what_ran(const Refinement& result) {
  return fmt::format("{} in {:.2f} s: {} to learn from, and {} to judge by",
                     counted(result.episodes, "episode", "episodes"), result.seconds,
                     grouped(result.learning_episodes),
                     grouped(result.episodes - result.learning_episodes));
}

std::string why_it_stopped(const Refinement& result) {
  return std::array{"as no further difference turned up",
                    "at the end of the budget",
                    "as the episodes filled their share of memory",
                    "on request",
                    "by a failure",
                    "at the time limit"}[static_cast<std::size_t>(result.stopped)];
}

Summary summary_of(const Refinement& result, const Subjects& subjects,
                   const RefineOptions& options) {
  const Comparison& judgement = result.judgement;
  return {judgement.verdict,
          refined_claim(judgement),
          judgement.witness,
          judgement.shortfall,
          tree_facts(judgement, subjects, as_judged(result, options)),
          {{"Ran", {what_ran(result)}}, {"Stopped", {why_it_stopped(result)}}}};
}

}  // namespace

std::string as_text(const Refinement& result, const Subjects& subjects,
                    const RefineOptions& options) {
  const Comparison& judgement = result.judgement;
  Fact changes{options.states ? "Learned" : "Changed", {what_changed(result, options)}};
  for (const Refinement::Change& change : result.changes)
    changes.lines.push_back(
        fmt::format("{}: {:.3g} -> {:.3g}", place_of(change), change.before, change.after));
  Summary summary = summary_of(result, subjects, options);
  summary.measured.insert(summary.measured.begin(), changes);
  return text_of(
      summary, subjects,
      (judgement.finding ? transition_rows(judgement, subjects, as_judged(result, options)) : "") +
          (judgement.logs ? rows_of(recorded_facts(*judgement.logs, subjects)) : ""));
}

}  // namespace report

std::string html_report(const Refinement& result, const Subjects& subjects,
                        const RefineOptions& options) {
  using namespace report;
  TextTable changes{{"Probability", "Was", "Is"}};
  for (const Refinement::Change& change : result.changes) {
    changes.push_back({place_of(change), fmt::format("{:.3g}", change.before),
                       fmt::format("{:.3g}", change.after)});
  }
  return page_of(
      summary_of(result, subjects, options), subjects,
      html_section(options.states ? "Learned" : "Changed", what_changed(result, options) + ".",
                   changes.size() > 1 ? html_table(changes) : "") +
          curve_section("Divergence against episodes",
                        "How far the model was from the final one, as it learned.",
                        {{"The model so far", result.curve}}),
      result.notes);
}

}  // namespace tracegap
