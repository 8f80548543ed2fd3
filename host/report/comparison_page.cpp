#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "host/report/charts.hpp"
#include "host/report/closeness_output.hpp"
#include "host/report/html.hpp"
#include "host/report/labels.hpp"
#include "host/report/page_parts.hpp"
#include "host/report/pair_rows.hpp"
#include "host/report/recorded_output.hpp"
#include "host/report/transition_sections.hpp"
#include "host/report/transition_words.hpp"
#include "host/report/words.hpp"
#include "tracegap/report.hpp"

namespace tracegap {
namespace report {
namespace {

std::string chances_section(const Details& details, const Subjects& subjects) {
  constexpr std::size_t kShown = 12;
  std::vector<Details::Chance> chances = details.chances;
  if (chances.empty()) return "";
  const bool is_cut = chances.size() > kShown;
  if (is_cut) {
    std::ranges::stable_sort(chances, std::greater(), [](const auto& chance) {
      return std::pair{std::abs(chance.first - chance.second), chance.first};
    });
    chances.resize(kShown);
  }
  std::vector<BarGroup> groups;
  groups.reserve(chances.size());
  for (const auto& [observation, first, second] : chances)
    groups.push_back({observation, {first, second}});
  const std::string test =
      details.test.size() > 6 ? "the witness's last action" : in_one_line(details.test);
  return html_section("What each system shows",
                      (test.empty() ? "At reset." : "After " + test + ".") +
                          (is_cut ? fmt::format(" The {} of {} observations that differ most.",
                                                kShown, details.chances.size())
                                  : ""),
                      bar_chart(groups, {subjects.first, subjects.second}));
}

/// The busiest branches of the first levels.
std::string subtree(const Policy& policy, const std::vector<std::uint64_t>& visits,
                    std::size_t index, int levels) {
  const std::size_t shown = levels > 1 ? 3 : 2;
  const Policy::Node& node = policy.nodes[index];
  std::string html = index == 0 && policy.begins_at_reset
                         ? "reset"
                         : "do <b>" + escaped(policy.actions[node.action]) + "</b>";
  if (!visits.empty())
    html += fmt::format(" <small>{}</small>", counted(visits[index], "visit", "visits"));
  if (node.next.empty() || levels == 0) return html;
  std::vector<Policy::Branch> next = node.next;
  if (!visits.empty())
    std::ranges::stable_sort(next, std::greater(),
                             [&](const Policy::Branch& branch) { return visits[branch.node]; });
  html += "<ul>";
  for (const auto& [observation, child] : std::span(next).first(std::min(shown, next.size()))) {
    html += fmt::format("<li>see {}: {}</li>\n", escaped(policy.observations[observation]),
                        subtree(policy, visits, child, levels - 1));
  }
  if (next.size() > shown)
    html += fmt::format("<li><small>and {} more</small></li>", next.size() - shown);
  return html + "</ul>";
}

std::vector<std::string> tree_summary(const Comparison& result, const CompareOptions& options) {
  std::vector<std::string> lines;
  lines.push_back(fmt::format(
      "{}; {}.",
      result.verdict == Verdict::kUndetected && !result.paper
          ? result.logs ? "No difference was found"
                        : "The run covered " + tests_covered(result.search, options.tree_horizon())
      : result.estimate
          ? fmt::format("Divergence {:.4g}, with a {:.10g}% interval from {:.4g} to {:.4g}",
                        result.estimate->divergence, 100 * (1 - options.alpha),
                        result.estimate->low, result.estimate->high)
          : "The run ended before its evaluation",
      p_value_text(result.p_value)));
  if (result.paper) {
    lines.push_back(
        fmt::format("By the paper's method. The first system against itself scores {:.4g}, so {}.",
                    result.paper->self_divergence,
                    result.paper->ratio ? fmt::format("the ratio is {:.4g}", *result.paper->ratio)
                                        : "there is no ratio"));
  } else if (result.verdict != Verdict::kDifferent && !result.logs) {
    lines.push_back(
        fmt::format("Tests went up to {}. A difference of about {:.2g} at the first step could "
                    "have been missed, and larger ones later.",
                    counted(result.search.depth, "step", "steps"), result.search.first_step_bound));
  }
  lines.push_back(fmt::format("{} at horizon {}, gamma {} and seed {}, in {:.2f} s on {}.",
                              counted(result.episodes, "episode", "episodes"),
                              options.tree_horizon(), options.gamma, options.seed, result.seconds,
                              label(result.device)));
  return lines;
}

std::vector<std::string> summary_lines(const Comparison& result, const CompareOptions& options) {
  std::vector<std::string> lines;
  if (result.method == Method::kTransitions) {
    lines = {fmt::format("By the critic of transitions; {}.", p_value_text(result.p_value)),
             fmt::format("{} at seed {}, in {:.2f} s.", counted(result.steps, "step", "steps"),
                         options.seed, result.seconds)};
  } else {
    lines = tree_summary(result, options);
  }
  if (result.found_after)
    lines.back() += " The verdict came after " + counted(*result.found_after, "step.", "steps.");
  if (result.verdict == Verdict::kDifferent && !result.witness && !result.finding)
    lines.push_back("The difference was " + difference_not_placed().lines[0] + ".");
  lines[0].insert(lines[0].size() - 1, rewards_clause(result.rewards_left_out));
  if (!result.shortfall.empty()) lines.insert(lines.begin(), result.shortfall);
  return lines;
}

std::string tree_sections(const Comparison& result, const Subjects& subjects) {
  const Details& details = result.details;
  if (result.logs)
    return witness_section(result.witness, subjects) + chances_section(details, subjects);
  std::vector<Curve> curves{{"The pair", details.curve}};
  if (result.paper) curves.push_back({"The first against itself", result.paper->self_curve});
  std::vector<BarGroup> visits;
  for (const char* range : {"under 10", "10 to 99", "100 to 999", "1,000 or more"}) {
    visits.push_back({range, {static_cast<double>(details.visits[visits.size()])}});
  }
  return witness_section(result.witness, subjects) + chances_section(details, subjects) +
         html_section("Learning curve",
                      result.paper ? "The mean value of the runs, with their standard deviation."
                                   : "The value that steered the search, with its standard error. "
                                     "The figure above comes from fresh episodes.",
                      curve_chart(curves)) +
         policy_section(result.policy, details.policy_visits) +
         html_section("Node visits",
                      fmt::format("The tree's {}, by how often each was visited.",
                                  counted(result.search.histories, "history", "histories")),
                      bar_chart(visits, {"histories"}));
}

}  // namespace

std::string page_header(Verdict verdict, const Subjects& subjects,
                        const std::vector<std::string>& lines) {
  std::string html = fmt::format(
      "<header class=\"{}\"><h1>{}</h1><p><b>{}</b> against <b>{}</b>{}</p>", label(verdict),
      std::array{"Undetected: no difference was found", "Different", "Equivalent", "Close",
                 "Undecided"}[static_cast<std::size_t>(verdict)],
      escaped(subjects.first), escaped(subjects.second),
      subjects.policy.empty() ? "" : " under " + escaped(subjects.policy));
  for (const std::string& line : lines) html += "<p>" + escaped(line) + "</p>";
  return html + "</header>\n";
}

std::string witness_section(const std::optional<Witness>& witness, const Subjects& subjects) {
  if (!witness) return html_section("Witness", "No test was found that shows a difference.", "");
  std::string html = "<table><tr><th>Step</th><th>Do</th><th>See</th></tr>";
  for (const StepRun& run : runs_of(witness->trace)) {
    const auto& [action, observation] = run.step;
    const char* no_action = run.numbers == "0" ? "(reset)" : "(the actions that the JSON lists)";
    html += fmt::format("<tr><td>{}</td><td>{}</td><td>{}</td></tr>\n", run.numbers,
                        action.empty() ? no_action : escaped(action),
                        observation.empty() ? "(anything)" : escaped(observation));
  }
  const int digits = digits_to_tell_apart(witness->p_first, witness->p_second);
  return html_section(
      "Witness", "A test that shows the difference.",
      html + fmt::format("</table><p>Given the steps before it, the last observation "
                         "{}</p><p><b>{:.{}g}</b> in {}</p><p><b>{:.{}g}</b> in {}</p>",
                         witness->sampled ? "came at the rate" : "has probability",
                         witness->p_first, digits, escaped(subjects.first), witness->p_second,
                         digits, escaped(subjects.second)));
}

std::string policy_section(const Policy& policy, const std::vector<std::uint64_t>& visits) {
  if (policy.nodes.empty()) return "";
  return html_section("The top of the policy",
                      fmt::format("The first steps of a tester with {}.",
                                  counted(policy.nodes.size(), "node", "nodes")),
                      "<ul class=\"tree\"><li>" + subtree(policy, visits, 0, 2) + "</li></ul>");
}

std::string title_of(const Subjects& subjects) {
  return "tracegap: " + subjects.first + " against " + subjects.second;
}

}  // namespace report

std::string html_report(const Comparison& result, const Subjects& subjects,
                        const CompareOptions& options) {
  using namespace report;
  if (options.within) {
    return html_page(title_of(subjects),
                     closeness_html(result, subjects, options) + html_notes(result.notes));
  }
  std::string html = page_header(result.verdict, subjects, summary_lines(result, options));
  if (result.finding) html += finding_sections(*result.finding, result, subjects, options);
  if (result.method != Method::kTransitions) html += tree_sections(result, subjects);
  if (result.logs) {
    const std::string rows = (result.witness ? backing_rows(*result.witness, subjects) : "") +
                             recorded_rows(*result.logs, subjects);
    html += html_section("The recordings", "", "<pre>" + escaped(rows) + "</pre>");
  }
  if (result.coverage) html += coverage_sections(*result.coverage, result.verdict, options);
  return html_page(title_of(subjects), html + html_notes(result.notes));
}

std::string html_report(const Replay& result, const Subjects& subjects,
                        const std::vector<Step>& trace) {
  using namespace report;
  const std::string summary =
      fmt::format("On fresh episodes, of which {} and {} got to the last step; p = {:.2g}.",
                  grouped(result.first.reached), grouped(result.second.reached), result.p_value);
  return html_page(
      title_of(subjects),
      page_header(result.verdict, subjects,
                  {result.shortfall.empty() ? summary : result.shortfall}) +
          witness_section(Witness{trace, rate_of(result.first), rate_of(result.second), true},
                          subjects));
}

std::string html_report(const Replay& result, const Subjects& subjects,
                        const TransitionFinding& finding) {
  using namespace report;
  const std::string summary =
      fmt::format("Fresh episodes {} the finding; {}.",
                  result.verdict == Verdict::kDifferent ? "confirm" : "do not confirm",
                  p_value_text(result.p_value));
  return html_page(title_of(subjects),
                   page_header(result.verdict, subjects,
                               {result.shortfall.empty() ? summary : result.shortfall}) +
                       replayed_rule_sections(finding, result, subjects));
}

}  // namespace tracegap
