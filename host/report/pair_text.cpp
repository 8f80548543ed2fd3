// Results about two systems, for people.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/model/names.hpp"
#include "host/report/labels.hpp"
#include "host/report/transition_text.hpp"
#include "host/report/words.hpp"

namespace tracegap::report {
namespace {

std::string under_which_policy(const Subjects& subjects, std::uint32_t horizon, double gamma) {
  return fmt::format("under {}, at horizon {} and gamma {}", subjects.policy, horizon, gamma);
}

std::string divergence_rows(const Comparison& result, const Subjects& subjects,
                            const CompareOptions& options) {
  if (!result.estimate)
    return row("Divergence", "not estimated: the run ended before its evaluation");
  const auto [divergence, low, high] = *result.estimate;
  if (result.paper) {
    const PaperRuns& runs = *result.paper;
    return row("Divergence", fmt::format("{:.4g}  ({:.10g}% bootstrap interval {:.4g} to {:.4g})",
                                         divergence, 100 * (1 - options.alpha), low, high)) +
           row("", fmt::format("by the paper's method, which is biased: the mean of {} runs",
                               runs.values.size())) +
           row("Itself",
               fmt::format("{:.4g}, for {} against itself", runs.self_divergence, subjects.first)) +
           row("Ratio", runs.ratio
                            ? fmt::format("{:.4g}", *runs.ratio)
                            : "there is no ratio, since the self-divergence is not positive");
  }
  return row("Divergence", fmt::format("{:.4g}  ({:.10g}% interval {:.4g} to {:.4g})", divergence,
                                       100 * (1 - options.alpha), low, high)) +
         row("", !subjects.policy.empty()
                     ? under_which_policy(subjects, options.horizon, options.gamma)
                     : fmt::format(
                           "by the best policy found, at horizon {} and gamma {}; a better one may "
                           "score more",
                           options.horizon, options.gamma));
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
         row("", fmt::format("  {:<9.{}g} in {}", witness.p_second, digits, subjects.second));
}

std::string search_rows(const Comparison& result, const CompareOptions& options) {
  const Search& search = result.search;
  // Rounded up, so that the claim stays true.
  const double unit = std::pow(10, std::floor(std::log10(search.first_step_bound)) - 1);
  const double bound = std::min(std::ceil(search.first_step_bound / unit) * unit, 1.0);
  return row("Looked at", fmt::format("{}, with tests of up to {} (horizon {})",
                                      counted(search.histories, "history", "histories"),
                                      counted(search.depth, "step", "steps"), options.horizon)) +
         row("Could miss", fmt::format("a difference of up to {:.2g} in a first observation's "
                                       "probability ({:.10g}% bound),",
                                       bound, 100 * (1 - options.alpha))) +
         row("", fmt::format("and larger ones at later steps; more `{}` look closer",
                             options.steps ? "steps" : "episodes"));
}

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
         (result.found_after
              ? row("", "The verdict came after " + counted(*result.found_after, "step.", "steps."))
              : "");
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

std::string as_text(const Comparison& result, const Subjects& subjects,
                    const CompareOptions& options) {
  const bool different = result.verdict == Verdict::kDifferent;
  const bool has_tree = result.method != Method::kTransitions;
  std::string text = result.shortfall.empty() ? "" : line(result.shortfall);
  text += fmt::format("{} ({}){}\n\n",
                      different ? "DIFFERENT: the systems behave differently"
                                : "UNDETECTED: no difference was found",
                      p_value_text(result.p_value),
                      result.interrupted ? ", when the run was interrupted" : "");
  if (has_tree) text += divergence_rows(result, subjects, options);
  if (!has_tree && !subjects.policy.empty()) text += row("Under", subjects.policy);
  if (result.witness) text += witness_rows(*result.witness, subjects);
  if (!different && has_tree && options.method != Method::kPaper)
    text += search_rows(result, options);
  text += transition_rows(result, subjects, options);
  if (!different && subjects.policy.empty() && !result.live)
    text += row("Next", "'tracegap equiv' decides it from the two models");
  text += ran_rows(result);
  if (!has_tree) return text;
  return text + row("Device", fmt::format("{} ({})", label(result.device), result.device_detail));
}

std::string as_text(const Bounds& result, const Subjects& subjects, const ExactOptions& options) {
  const bool settled = result.stopped == Bounds::Stop::kTolerance;
  std::string text =
      result.witness ? "DIFFERENT: the systems behave differently\n\n"
      : !result.decided
          ? "UNDECIDED: the run stopped before it found a difference or ruled one out\n\n"
      : result.proved
          ? "UNDETECTED: no test within the horizon separates the systems\n\n"
          : "UNDETECTED: nothing within the horizon adds more than rounding to the divergence\n\n";
  text += row("Divergence", fmt::format("{}{:.7g}  (certainly {})", settled ? "" : "at least ",
                                        result.divergence, interval_of(result)));
  text += row("", subjects.policy.empty()
                      ? fmt::format("at horizon {} and gamma {}", options.horizon, options.gamma)
                      : under_which_policy(subjects, options.horizon, options.gamma));
  if (result.witness) text += witness_rows(*result.witness, subjects);
  if (!result.witness && settled && subjects.policy.empty()) {
    text += row("Next", "'tracegap equiv' decides it for tests of every length");
  }
  if (!settled) {
    text += row("Stopped",
                result.stopped == Bounds::Stop::kInterrupted
                    ? "when interrupted"
                    : fmt::format("at `{}`; raise it, or lower `horizon`, for closer bounds",
                                  result.stopped == Bounds::Stop::kTimeLimit ? "time_limit"
                                                                             : "max_memory"));
  }
  return text +
         row("Ran", fmt::format("{} in {:.2f} s", counted(result.histories, "history", "histories"),
                                result.seconds));
}

std::string as_text(const Equivalence& result, const Subjects& subjects,
                    const EquivOptions& options) {
  const std::string checked =
      result.traces == 0 ? "a match of the states" : counted(result.traces, "trace", "traces");
  const std::string ran = row("Ran", fmt::format("{} in {:.2f} s", checked, result.seconds));
  if (!result.witness && result.proved) {
    return "EQUIVALENT: no test, of any length, separates the systems\n\n" +
           row("Proved", "in exact arithmetic, from the models' own numbers") + ran;
  }
  if (!result.witness) {
    const std::string scope =
        result.traces == 0
            ? "that the states match, with each step's probabilities within the gap below"
            : fmt::format("every trace of up to {}, and chosen ones of up to {}",
                          counted(result.complete_length, "step", "steps"),
                          grouped(result.longest_trace));
    return "EQUIVALENT: the systems agree up to the rounding of their entries; this is not a "
           "proof\n\n" +
           row("Checked", scope) +
           row("Largest gap", fmt::format("{:.2g}, relative; the tolerance is {:g}",
                                          result.relative_difference, options.tolerance)) +
           ran;
  }
  const double gap = std::abs(result.witness->p_first - result.witness->p_second);
  std::string text =
      "DIFFERENT: the systems behave differently, and this is a shortest witness\n\n" +
      witness_rows(*result.witness, subjects) +
      row("Size",
          fmt::format("{:.3g} apart; the whole trace's probabilities differ by {:.3g} of their sum",
                      gap, result.relative_difference));
  // Six decimals leave gaps up to about the first.
  constexpr double kRoundingGap = 1e-4;
  constexpr double kLooseTolerance = 1e-3;
  if (result.relative_difference < kRoundingGap && options.tolerance < kLooseTolerance) {
    text += row(
        "", "That may be rounding in the files. `tolerance=1e-3` looks past it, unless it grows.");
  }
  return text + ran;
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
  return fmt::format("{} (p = {:.2g})\n\n",
                     result.verdict == Verdict::kDifferent
                         ? "DIFFERENT: fresh episodes confirm the witness"
                         : "UNDETECTED: fresh episodes do not confirm the witness",
                     result.p_value) +
         side("Last step", result.first, subjects.first) + side("", result.second, subjects.second);
}

}  // namespace tracegap::report
