// Results for people.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/model/names.hpp"
#include "host/report/labels.hpp"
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
    text += row(text.empty() ? "Witness" : "",
                step.action.empty()
                    ? "At reset, see " + step.observation
                    : fmt::format("{}. do {}, see {}", numbers, step.action, step.observation));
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
         row("", "and larger ones at later steps; more `episodes` look closer");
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
  std::string text = fmt::format("{} (p {} {:.2g}){}\n\n",
                                 different ? "DIFFERENT: the systems behave differently"
                                           : "UNDETECTED: no difference was found",
                                 result.p_value <= 1e-300 ? "<" : "=", result.p_value,
                                 result.interrupted ? ", when the run was interrupted" : "");
  text += divergence_rows(result, subjects, options);
  if (result.witness) text += witness_rows(*result.witness, subjects);
  if (!different && options.method != Method::kPaper) text += search_rows(result, options);
  if (!different && subjects.policy.empty() && !result.live)
    text += row("Next", "'tracegap equiv' decides it from the two models");
  const double rate = static_cast<double>(result.process_steps) / result.seconds;
  text += row("Ran", fmt::format("{} in {:.2f} s, at {} steps a second",
                                 counted(result.episodes, "episode", "episodes"), result.seconds,
                                 rate >= 1e7 ? fmt::format("{:.0f} million", rate / 1e6)
                                             : grouped(static_cast<std::uint64_t>(rate))));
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
  return ranking_text(ranking);
}

std::string as_text(const std::vector<Candidate<Bounds>>& ranking) {
  return ranking_text(ranking);
}

std::string as_text(const Psr& psr) {
  const std::size_t rank = psr.core_tests.size();
  std::string text = fmt::format(
      "A PSR with {}{}\n\n", counted(rank, "core test", "core tests"),
      rank == psr.full_rank ? ""
                            : fmt::format(", of the {} that it takes to be exact", psr.full_rank));
  for (std::size_t i = 0; i < rank; ++i)
    text += line(fmt::format("{:>5}. {}", i + 1, in_one_line(psr.core_tests[i])));
  return text;
}

std::string as_text(const Model& model) {
  const auto describe = [](const Symbols& symbols) {
    return fmt::format(
        "{:<7} {}", symbols.size(),
        symbols.numbered() ? "(numbered)" : printable(list_names(names_of(symbols))));
  };
  std::string text =
      fmt::format("{} is a valid {}\n\n  {:<14}{}\n  Actions       {}\n  Observations  {}\n",
                  printable(model.name()),
                  model.is_psr()                ? "PSR"
                  : model.is_nondeterministic() ? "non-deterministic machine"
                                                : "model",
                  model.is_psr() ? "Core tests" : "States", describe(model.states()),
                  describe(model.actions()), describe(model.observations()));
  if (model.is_psr()) return text;
  const std::vector<double> start = model.start();
  const auto starts = start.size() - static_cast<std::size_t>(std::ranges::count(start, 0.0));
  return text + fmt::format("  Starts in     {}{}\n", counted(starts, "state", "possible states"),
                            model.observed_at_reset() ? ", and shows an observation at reset" : "");
}

std::string as_text(const Perturbed& result) {
  std::string text = fmt::format("Changed {}. The largest changes:\n\n",
                                 counted(result.rows, "distribution", "distributions"));
  for (const auto& [action, state, outcome, before, after] : result.changes) {
    text += line(fmt::format("  action {}, state {}: {} went from {:.6g} to {:.6g}", action, state,
                             outcome, before, after));
  }
  return text;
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

std::string as_text(const std::vector<BackendCheck>& checks) {
  std::string text;
  for (const BackendCheck& check : checks) {
    text += fmt::format("{:<8} {:<22} {}\n", label(check.status), check.backend, check.detail);
  }
  return text;
}

}  // namespace tracegap::report
