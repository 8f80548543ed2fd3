#include "host/report/recorded_output.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "host/core/text.hpp"
#include "host/report/charts.hpp"
#include "host/report/html.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::report {
namespace {

constexpr std::size_t kShownEpisodes = 4;

const std::string& name_of_side(const Subjects& subjects, std::size_t side) {
  return side == 0 ? subjects.first : subjects.second;
}

/// `scope` says which episodes were reached.
Fact tally_fact(std::string label, const Backing& backing, const Subjects& subjects,
                std::string_view scope = " that got that far") {
  Fact fact{std::move(label), {}};
  for (std::size_t side = 0; side < 2; ++side) {
    if (backing.reached[side] == 0) continue;
    const std::vector<std::string>& ids = backing.episodes[side];
    const auto shown = std::span(ids).first(std::min(ids.size(), kShownEpisodes));
    fact.lines.push_back(fmt::format("{} of the {}{} in {}{}{}{}", grouped(backing.matched[side]),
                                     counted(backing.reached[side], "episode", "episodes"), scope,
                                     name_of_side(subjects, side), shown.empty() ? "" : ": ",
                                     fmt::join(shown, ", "),
                                     backing.matched[side] > shown.size() ? ", ..." : ""));
  }
  return fact;
}

std::string standing_of(const Cause& cause, double alpha) {
  const bool is_refitted = cause.kind == "wiring" || cause.kind == "parameter";
  const char* units = is_refitted || cause.kind == "edge" ? "episodes" : "cases";
  if (!cause.confirmed && is_refitted) {
    return fmt::format(
        "Not confirmed: it explains {:.0f}% of the gap, but may stand in for another change",
        100 * cause.explained);
  }
  if (!cause.confirmed)
    return fmt::format(
        "Not confirmed: it is the best guess from all the {}, and needs more of them", units);
  std::string text = fmt::format("Confirmed on {} that did not choose it ({})", units,
                                 p_value_text(cause.p_value));
  const auto [low, high] = cause.interval;
  if (cause.kind == "edge") return text;
  if (!is_refitted) {
    return fmt::format("{}: {:+.1f} points, with a {} interval of {:+.1f} to {:+.1f}", text,
                       100 * cause.effect, confidence_level(alpha), 100 * low, 100 * high);
  }
  text += fmt::format(": it explains {:.0f}% of the gap", 100 * cause.explained);
  if (low >= high || !std::isfinite(high - low)) return text;
  return fmt::format("{0}, with a {1} interval of {2:.{4}g} to {3:.{4}g}", text,
                     confidence_level(alpha), low, high, digits_to_tell_apart(low, high));
}

std::string place_text(const std::vector<Step>& history, bool has_actions) {
  constexpr std::size_t kShownSteps = 3;
  if (history.empty()) return "At the start";
  const auto kept = static_cast<std::ptrdiff_t>(std::min(history.size(), kShownSteps));
  return fmt::format("After {}{}", history.size() > kShownSteps ? "... " : "",
                     steps_text({history.end() - kept, history.end()}, has_actions));
}

Fact recording_fact(const LogComparison::RecordingTest& test, bool of_actions, bool has_actions) {
  const char* label = of_actions ? "Actions" : "Stops";
  if (!test.witness)
    return of_actions ? Fact{label, {"No difference was found in how they were chosen"}} : Fact{};
  std::vector<Step> history = test.witness->trace;
  std::string deed = "the record stops";
  if (!test.witness->instead.empty()) deed += " short of " + test.witness->instead;
  if (of_actions) {
    deed = history.back().action + " is chosen";
    history.pop_back();
  }
  Fact fact{
      label,
      {fmt::format("The logs differ in {} ({}). That is no part of the verdict.",
                   of_actions ? "their policies" : "where they stop", p_value_text(test.p_value)),
       fmt::format("{}, {} at the rates {:.3g} and {:.3g}", place_text(history, has_actions), deed,
                   test.witness->p_first, test.witness->p_second)}};
  if (!of_actions)
    fact.lines.emplace_back("If every episode ran to its end, `complete` compares that");
  return fact;
}

}  // namespace

std::string steps_text(const std::vector<Step>& steps, bool has_actions) {
  if (has_actions) return in_one_line(steps);
  std::string text;
  for (const auto& [action, seen] : steps)
    text += (text.empty() || seen.empty() ? "" : ", ") + seen;
  return text;
}

Facts reading_facts(const LogComparison& logs, const Subjects& subjects) {
  Facts facts;
  for (std::size_t side = 0; side < 2; ++side) {
    if (logs.first_steps[side].empty()) continue;
    facts.push_back({facts.empty() ? "Read as" : "",
                     {name_of_side(subjects, side) + ", episode " + logs.first_steps[side]}});
  }
  return facts;
}

Facts cause_facts(const std::vector<Cause>& causes, const Subjects& subjects, double alpha) {
  Facts facts;
  for (const Cause& cause : causes) {
    Fact& fact = facts.emplace_back(
        tally_fact(causes.size() > 1 ? fmt::format("Cause {}", facts.size() + 1) : "Cause",
                   cause.backing.value_or(Backing()), subjects, ""));
    if (cause.kind != "shift") fact.lines.insert(fact.lines.begin(), standing_of(cause, alpha));
    fact.lines.insert(fact.lines.begin(), printable(cause.text));
  }
  return facts;
}

std::string flow_section(const Comparison& result, const Subjects& subjects) {
  if (result.details.links.empty()) return "";
  return html_section("What follows what",
                      "The commonest activities, with those that a cause names shaded. A wider "
                      "arrow is taken by more cases. "
                      "A coloured one differs: it gives the share of the cases leaving an activity "
                      "that go that way, in the first log and then in the second.",
                      chart_key({"More in " + subjects.first, "More in " + subjects.second}) +
                          flow_chart(result.details, result.causes),
                      true);
}

Facts backing_facts(const Witness& witness, const Subjects& subjects) {
  if (!witness.backing) return {};
  const Fact backed = tally_fact("Backed by", *witness.backing, subjects);
  if (witness.instead.empty()) return {backed};
  return {backed,
          {"Instead", {witness.instead + ", in"}},
          tally_fact("", witness.instead_backing, subjects)};
}

Facts recorded_facts(const LogComparison& logs, const Subjects& subjects) {
  Facts facts{{"Compared", {}}};
  for (std::size_t side = 0; side < 2; ++side) {
    if (logs.episodes[side] == 0) continue;
    facts[0].lines.push_back(fmt::format(
        "{} of {}, in {} of {}", grouped(logs.steps_compared[side]),
        counted(logs.steps[side], "step", "steps"),
        counted(logs.episodes[side], "episode", "episodes"), name_of_side(subjects, side)));
  }
  if (logs.actions) facts.push_back(recording_fact(*logs.actions, true, true));
  if (logs.stops) facts.push_back(recording_fact(*logs.stops, false, logs.has_actions));
  if (!logs.assumption.empty()) facts.push_back({"Assumes", {logs.assumption}});
  return facts;
}

}  // namespace tracegap::report
