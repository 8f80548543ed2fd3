// The results of `exact` and `equiv`.
#include <fmt/format.h>

#include <cmath>

#include "host/io/results/finding_json.hpp"
#include "host/report/bounds_words.hpp"
#include "host/report/json_parts.hpp"
#include "host/report/labels.hpp"
#include "host/report/pair_rows.hpp"
#include "host/report/words.hpp"

namespace tracegap::report {

std::string as_text(const Bounds& result, const Subjects& subjects, const ExactOptions& options) {
  const bool settled = result.stopped == Bounds::Stop::kTolerance;
  std::string text =
      result.witness    ? "DIFFERENT: the systems behave differently"
      : !result.decided ? "UNDECIDED: the run stopped before it found a difference or ruled one out"
      : result.proved
          ? "UNDETECTED: no test within the horizon separates the systems"
          : "UNDETECTED: nothing within the horizon adds more than rounding to the divergence";
  text += rewards_clause(result.rewards_left_out) + "\n\n";
  text += row(measure_name(options.measure),
              certain_value({result.divergence, result.low, result.high}, 7));
  text += row("", (subjects.policy.empty() ? "" : "under " + subjects.policy + ", ") +
                      measure_setting(options.measure, options.horizon, options.gamma));
  if (result.kl_rate) text += row("KL rate", kl_rate_text(*result.kl_rate));
  if (result.witness) text += witness_rows(*result.witness, subjects);
  if (!result.witness && settled && subjects.policy.empty()) {
    text += row("Next", "'tracegap equiv' decides it for tests of every length");
  }
  return text + stopped_row(result.stopped) +
         row("Ran", fmt::format("{} in {:.2f} s", counted(result.histories, "history", "histories"),
                                result.seconds)) +
         (result.shortfall.empty() ? "" : "\n" + line(result.shortfall));
}

std::string as_text(const Equivalence& result, const Subjects& subjects,
                    const EquivOptions& options) {
  const std::string checked =
      result.traces == 0 ? "a match of the states" : counted(result.traces, "trace", "traces");
  const std::string ran = row("Ran", fmt::format("{} in {:.2f} s", checked, result.seconds));
  const std::string ending = rewards_clause(result.rewards_left_out) + "\n\n";
  if (!result.witness && result.proved) {
    return "EQUIVALENT: no test, of any length, separates the systems" + ending +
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
           "proof" +
           ending + row("Checked", scope) +
           row("Largest gap", fmt::format("{:.2g}, relative; `rtol` is {:g}",
                                          result.relative_difference, options.rtol)) +
           ran;
  }
  const double gap = std::abs(result.witness->p_first - result.witness->p_second);
  std::string text =
      "DIFFERENT: the systems behave differently, and this is a shortest witness" + ending +
      witness_rows(*result.witness, subjects) +
      row("Size",
          fmt::format("{:.3g} apart; the whole trace's probabilities differ by {:.3g} of their sum",
                      gap, result.relative_difference));
  // Six decimals leave gaps up to about the first.
  constexpr double kRoundingGap = 1e-4;
  constexpr double kLooseTolerance = 1e-3;
  if (result.relative_difference < kRoundingGap && options.rtol < kLooseTolerance) {
    text +=
        row("", "That may be rounding in the files. `rtol=1e-3` looks past it, unless it grows.");
  }
  return text + ran;
}

Json bounds_json(const Bounds& result, const ExactOptions& options) {
  return {
      {"verdict", label(result.verdict)},
      {"divergence", formats::number_json(result.divergence)},
      {"interval",
       Json::array({formats::number_json(result.low), formats::number_json(result.high)})},
      {"witness", witness_json(result.witness)},
      {"proved", result.proved},
      {"decided", result.decided},
      {"stopped", label(result.stopped)},
      {"histories", result.histories},
      {"clipped", result.clipped},
      {"seconds", result.seconds},
      {"horizon", options.horizon},
      {"gamma", options.gamma},
      {"tolerance", options.tolerance},
      {"notes", result.notes},
      {"measure", label(options.measure)},
      {"kl_rate", kl_rate_json(result.kl_rate)},
      {"shortfall", result.shortfall.empty() ? Json() : Json(result.shortfall)},
      {"rewards_left_out", result.rewards_left_out},
  };
}

std::string as_json(const Bounds& result, const ExactOptions& options) {
  return formats::json_line(bounds_json(result, options));
}

std::string as_json(const Equivalence& result, const EquivOptions& options) {
  const auto& witness = result.witness;
  return formats::json_line({
      {"verdict", label(result.verdict)},
      {"witness", witness_json(witness)},
      {"proved", result.proved},
      {"difference", witness ? std::abs(witness->p_first - witness->p_second) : 0},
      {"relative_difference", result.relative_difference},
      {"traces", result.traces},
      {"seconds", result.seconds},
      {"rtol", options.rtol},
      {"notes", result.notes},
      {"rewards_left_out", result.rewards_left_out},
  });
}

}  // namespace tracegap::report
