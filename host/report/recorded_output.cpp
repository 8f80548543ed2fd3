#include "host/report/recorded_output.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "host/core/text.hpp"
#include "host/report/words.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::report {
namespace {

constexpr std::size_t kShownEpisodes = 4;

const std::string& name_of_side(const Subjects& subjects, std::size_t side) {
  return side == 0 ? subjects.first : subjects.second;
}

std::string tally_rows(std::string_view label, const Backing& backing, const Subjects& subjects) {
  std::string text;
  for (std::size_t side = 0; side < 2; ++side) {
    if (backing.reached[side] == 0) continue;
    const std::vector<std::string>& ids = backing.episodes[side];
    const auto shown = std::span(ids).first(std::min(ids.size(), kShownEpisodes));
    text += row(
        text.empty() ? label : "",
        fmt::format("{} of the {} that got that far in {}{}{}{}", grouped(backing.matched[side]),
                    counted(backing.reached[side], "episode", "episodes"),
                    name_of_side(subjects, side), shown.empty() ? "" : ": ", fmt::join(shown, ", "),
                    backing.matched[side] > shown.size() ? ", ..." : ""));
  }
  return text;
}

std::string place_text(const std::vector<Step>& history) {
  constexpr std::size_t kShownSteps = 3;
  if (history.empty()) return "At the start";
  const auto kept = static_cast<std::ptrdiff_t>(std::min(history.size(), kShownSteps));
  return fmt::format("After {}{}", history.size() > kShownSteps ? "... " : "",
                     in_one_line({history.end() - kept, history.end()}));
}

std::string recording_rows(std::string_view label, const LogComparison::RecordingTest& test,
                           bool of_actions) {
  if (!test.witness)
    return of_actions ? row(label, "No difference was found in how they were chosen") : "";
  std::vector<Step> history = test.witness->trace;
  std::string deed = "the record stops";
  if (!test.witness->instead.empty()) deed += " short of " + test.witness->instead;
  if (of_actions) {
    deed = history.back().action + " is chosen";
    history.pop_back();
  }
  return row(label, fmt::format("The logs differ in {} ({}). That is no part of the verdict.",
                                of_actions ? "their policies" : "where they stop",
                                p_value_text(test.p_value))) +
         row("", fmt::format("{}, {} at the rates {:.3g} and {:.3g}", place_text(history), deed,
                             test.witness->p_first, test.witness->p_second)) +
         (of_actions ? "" : row("", "If every episode ran to its end, `complete` compares that"));
}

}  // namespace

std::string backing_rows(const Witness& witness, const Subjects& subjects) {
  if (!witness.backing) return "";
  std::string text = tally_rows("Backed by", *witness.backing, subjects);
  if (witness.instead.empty()) return text;
  return text + row("Instead", witness.instead + ", in") +
         tally_rows("", witness.instead_backing, subjects);
}

std::string recorded_rows(const LogComparison& logs, const Subjects& subjects) {
  std::string text;
  for (std::size_t side = 0; side < 2; ++side) {
    if (logs.episodes[side] == 0) continue;
    text += row(text.empty() ? "Compared" : "",
                fmt::format("{} of {}, in {} of {}", grouped(logs.steps_compared[side]),
                            counted(logs.steps[side], "step", "steps"),
                            counted(logs.episodes[side], "episode", "episodes"),
                            name_of_side(subjects, side)));
  }
  if (logs.actions) text += recording_rows("Actions", *logs.actions, true);
  if (logs.stops) text += recording_rows("Stops", *logs.stops, false);
  return logs.assumption.empty() ? text : text + row("Assumes", logs.assumption);
}

}  // namespace tracegap::report
