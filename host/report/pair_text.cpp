// Sampled results about two systems, for people.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/report/closeness_output.hpp"
#include "host/report/labels.hpp"
#include "host/report/pair_rows.hpp"
#include "host/report/recorded_output.hpp"
#include "host/report/transition_text.hpp"
#include "host/report/words.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::report {
namespace {

std::string ran_rows(const Comparison& result) {
  const std::uint64_t steps = result.steps > 0 ? result.steps : result.process_steps;
  const double rate = result.seconds > 0 ? static_cast<double>(steps) / result.seconds : 0;
  std::string amount = counted(result.episodes, "episode", "episodes");
  if (result.method == Method::kTransitions) {
    amount = counted(steps, "step", "steps");
  } else if (result.steps > 0) {
    amount += " and " + counted(steps, "step", "steps");
  }
  return row("Ran", fmt::format("{} in {:.2f} s, at {} steps a second", amount, result.seconds,
                                rate >= 1e7 ? fmt::format("{:.0f} million", rate / 1e6)
                                            : grouped(static_cast<std::uint64_t>(rate)))) +
         (result.compile_seconds > 0
              ? row("", fmt::format("Compiling took {:.2f} s of that.", result.compile_seconds))
              : "") +
         (result.found_after
              ? row("", "The verdict came after " + counted(*result.found_after, "step.", "steps."))
              : "");
}

std::string headline_of(const Comparison& result) {
  const std::string end =
      fmt::format("{}{}\n\n", result.interrupted ? ", when the run was interrupted" : "",
                  rewards_clause(result.rewards_left_out));
  if (result.verdict == Verdict::kUndecided)
    return kUndecidedHeadline + end + row("Because", result.shortfall);
  return fmt::format("{}{} ({}){}", result.shortfall.empty() ? "" : line(result.shortfall),
                     result.verdict == Verdict::kDifferent
                         ? "DIFFERENT: the systems behave differently"
                         : "UNDETECTED: no difference was found",
                     p_value_text(result.p_value), end);
}

/// Nothing, unless a limit that could be raised ended a run of live or recorded systems.
std::string limit_row(const Comparison& result) {
  const char* limit = result.stopped == Stop::kTimeLimit     ? "time_limit"
                      : result.stopped == Stop::kSteps       ? "steps"
                      : result.stopped == Stop::kMemoryLimit ? "max_memory"
                      : result.stopped == Stop::kEpisodes    ? "episodes"
                                                             : nullptr;
  return limit != nullptr && result.live ? row("Stopped", fmt::format("at `{}`", limit)) : "";
}

std::string interval_of(const Comparison& result) {
  return result.estimate
             ? fmt::format("{:.4g} to {:.4g}", result.estimate->low, result.estimate->high)
             : "";
}

std::string interval_of(const Bounds& result) {
  return certain_interval(result.low, result.high);
}

template <class Result>
std::string ranking_text(const std::vector<Candidate<Result>>& ranking) {
  constexpr std::string_view kColumns = "{:>4}  {:<11} {:<11} {:<30} {}\n";
  std::string text = fmt::format(kColumns, "Rank", "Verdict", "Divergence", "Interval", "System");
  for (std::size_t i = 0; i < ranking.size(); ++i) {
    const auto divergence = divergence_of(ranking[i].result);
    text += fmt::format(kColumns, i + 1, label(ranking[i].result.verdict),
                        divergence ? fmt::format("{:.4g}", *divergence) : "none",
                        interval_of(ranking[i].result), printable(ranking[i].name));
  }
  return text;
}

}  // namespace

std::string under_which_policy(const Subjects& subjects, std::uint32_t horizon, double gamma) {
  return fmt::format("under {}, at horizon {} and gamma {}", subjects.policy, horizon, gamma);
}

std::string witness_rows(const Witness& witness, const Subjects& subjects) {
  const std::vector<Step>& trace = witness.trace;
  std::string text;
  for (const auto& [numbers, step] : runs_of(trace)) {
    const std::string seen = step.observation.empty() ? "anything" : step.observation;
    text += row(text.empty() ? "Witness" : "",
                !step.action.empty() ? fmt::format("{}. do {}, see {}", numbers, step.action, seen)
                : numbers == "0"     ? "At reset, see " + seen
                                     : numbers + ". the actions that the JSON lists");
  }
  const int digits = digits_to_tell_apart(witness.p_first, witness.p_second);
  text += row("", fmt::format("{} {}",
                              trace.size() == 1 ? "That observation"
                                                : "Given the steps before it, the last observation",
                              witness.sampled ? "came at the rate" : "has probability"));
  text += row("", fmt::format("  {:<9.{}g} in {}", witness.p_first, digits, subjects.first));
  return text +
         row("", fmt::format("  {:<9.{}g} in {}", witness.p_second, digits, subjects.second)) +
         backing_rows(witness, subjects);
}

std::string as_text(const Comparison& result, const Subjects& subjects,
                    const CompareOptions& options) {
  if (options.within) {
    return closeness_text(result, subjects, options) +
           (result.episodes > 0 ? ran_rows(result) : "") +
           (result.shortfall.empty() ? "" : "\n" + line(result.shortfall));
  }
  const bool passes = result.verdict == Verdict::kUndetected;
  const bool has_tree = result.method != Method::kTransitions;
  std::string text = headline_of(result);
  if (has_tree && result.verdict != Verdict::kUndecided)
    text += divergence_rows(result, subjects, options);
  if (!has_tree && !subjects.policy.empty()) text += row("Under", subjects.policy);
  if (result.witness) text += witness_rows(*result.witness, subjects);
  if (passes && has_tree && options.method != Method::kPaper && !result.logs)
    text += search_rows(result, options);
  text += transition_rows(result, subjects, options);
  if (result.logs) return text + recorded_rows(*result.logs, subjects) + limit_row(result);
  if (passes && subjects.policy.empty() && !result.live)
    text += row("Next", "'tracegap equiv' decides it from the two models");
  text += ran_rows(result) + limit_row(result);
  if (!has_tree) return text;
  return text + row("Device", fmt::format("{} ({})", label(result.device), result.device_detail));
}

std::string as_text(const std::vector<Candidate<Comparison>>& ranking) {
  std::string text;
  for (const auto& [name, index, result] : ranking) {
    if (!result.shortfall.empty()) text += line(name + ": " + result.shortfall);
  }
  const bool has_tree = std::ranges::any_of(ranking, [](const Candidate<Comparison>& each) {
    return each.result.method != Method::kTransitions;
  });
  return text + (has_tree ? ranking_text(ranking) : ranking_by_findings(ranking));
}

std::string as_text(const std::vector<Candidate<Bounds>>& ranking) {
  return ranking_text(ranking);
}

std::string as_text(const Replay& result, const Subjects& subjects) {
  const auto side = [](std::string_view label, const Replay::Side& tally, const std::string& name) {
    return row(label, fmt::format("{} of the {} episodes that got that far, in {}",
                                  grouped(tally.matched), grouped(tally.reached), name));
  };
  return replay_headline(result, "witness") + side("Last step", result.first, subjects.first) +
         side("", result.second, subjects.second);
}

}  // namespace tracegap::report
