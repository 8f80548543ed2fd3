#include "host/report/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cmath>

#include "host/report/html.hpp"
#include "host/report/labels.hpp"
#include "host/report/recorded_output.hpp"

namespace tracegap::report {
namespace {

Facts opening_facts(const Summary& summary) {
  Facts facts = summary.measured;
  const char* heading = summary.verdict == Verdict::kUndecided ? "Because" : "Caveat";
  if (!summary.shortfall.empty()) facts.insert(facts.begin(), {heading, {summary.shortfall}});
  return facts;
}

/// Each system's chance of the witness's last observation.
std::vector<std::string> chance_lines(const Witness& witness, const Subjects& subjects) {
  const int digits = digits_to_tell_apart(witness.p_first, witness.p_second);
  return {fmt::format("{} {}",
                      witness.trace.size() == 1 ? "That observation"
                                                : "Given the steps before it, the last observation",
                      witness.sampled ? "came at the rate" : "has probability"),
          fmt::format("  {:<9.{}g} in {}", witness.p_first, digits, subjects.first),
          fmt::format("  {:<9.{}g} in {}", witness.p_second, digits, subjects.second)};
}

std::string witness_rows(const Witness& witness, const Subjects& subjects, bool has_actions) {
  Fact steps{"Witness", {}};
  for (const auto& [numbers, step] : runs_of(witness.trace)) {
    if (numbers == "0" && step.observation.empty()) continue;
    const std::string seen = step.observation.empty() ? "" : ", see " + step.observation;
    steps.lines.push_back(
        !has_actions ? fmt::format("{}. {}", numbers, seen.empty() ? "anything" : step.observation)
        : !step.action.empty() ? fmt::format("{}. do {}{}", numbers, step.action, seen)
        : numbers == "0"       ? "At reset" + seen
                               : numbers + ". the actions that the JSON lists");
  }
  return rows_of({steps, {"", chance_lines(witness, subjects)}}) +
         rows_of(backing_facts(witness, subjects));
}

std::string witness_section(const Witness& witness, const Subjects& subjects, bool has_actions) {
  TextTable table{{"Step", "Do", "See"}};
  for (const auto& [numbers, step] : runs_of(witness.trace)) {
    const char* no_action = numbers == "0" ? "(reset)" : "(the actions that the JSON lists)";
    table.push_back({numbers, step.action.empty() ? no_action : step.action, step.observation});
  }
  for (std::size_t i = 0; !has_actions && i < table.size(); ++i)
    table[i].erase(table[i].begin() + 1);
  return html_section("Witness", "A test that shows the difference.",
                      html_table(table) + paragraphs(chance_lines(witness, subjects)));
}

/// The busiest branches of the first levels.
std::string subtree(const Policy& policy, const std::vector<std::uint64_t>& visits,
                    std::size_t index, int levels) {
  const std::size_t shown = levels > 1 ? 3 : 2;
  const Policy::Node& node = policy.nodes[index];
  std::string html = index == 0 && policy.begins_at_reset
                         ? "reset"
                         : "do <b>" + escaped(policy.actions[node.action]) + "</b>";
  std::vector<Policy::Branch> next = node.next;
  if (!visits.empty()) {
    html += fmt::format(" <small>{}</small>", counted(visits[index], "visit", "visits"));
    std::ranges::stable_sort(next, std::greater(), [&](const auto& it) { return visits[it.node]; });
  }
  if (next.empty() || levels == 0) return html;
  html += "<ul>";
  for (const auto& [observation, child] : std::span(next).first(std::min(shown, next.size()))) {
    html += fmt::format("<li>see {}: {}</li>\n", escaped(policy.observations[observation]),
                        subtree(policy, visits, child, levels - 1));
  }
  if (next.size() > shown)
    html += fmt::format("<li><small>and {} more</small></li>", next.size() - shown);
  return html + "</ul>";
}

std::string capitalized(std::string text) {
  text[0] = static_cast<char>(std::toupper(text[0]));
  return text;
}

}  // namespace

std::string text_of(const Summary& summary, const Subjects& subjects, const std::string& details) {
  return fmt::format(
      "{}: {}\n\n{}{}{}{}", boost::to_upper_copy<std::string>(label(summary.verdict)),
      summary.claim, rows_of(opening_facts(summary)),
      summary.witness ? witness_rows(*summary.witness, subjects, summary.has_actions) : "", details,
      rows_of(summary.run));
}

std::string page_of(const Summary& summary, const Subjects& subjects, const std::string& sections,
                    const std::vector<std::string>& notes) {
  Facts facts = opening_facts(summary);
  facts.insert(facts.end(), summary.run.begin(), summary.run.end());
  const std::string header = fmt::format(
      "<header class=\"{}\"><h1>{}</h1><p><b>{}</b> against <b>{}</b>{}</p><p>{}.</p>{}</header>\n",
      label(summary.verdict), capitalized(label(summary.verdict)), escaped(subjects.first),
      escaped(subjects.second), subjects.policy.empty() ? "" : " under " + escaped(subjects.policy),
      escaped(capitalized(summary.claim)), facts_table(facts));
  return html_page(
      subjects.first + " against " + subjects.second,
      header +
          (summary.witness ? witness_section(*summary.witness, subjects, summary.has_actions)
                           : "") +
          sections,
      notes);
}

std::string policy_section(const Policy& policy, const std::vector<std::uint64_t>& visits) {
  if (policy.nodes.empty()) return "";
  return html_section("The top of the policy",
                      "The tester's first actions, and how they depend on what it sees.",
                      "<ul class=\"tree\"><li>" + subtree(policy, visits, 0, 2) + "</li></ul>");
}

std::string measure_setting(TraceMeasure measure, std::uint32_t horizon, double gamma,
                            const std::string& policy) {
  const std::string under = policy.empty() ? "" : "under " + policy + ", ";
  if (measure == TraceMeasure::kDivergence)
    return fmt::format("{}at horizon {} and gamma {}", under, horizon, gamma);
  return fmt::format("{}{}, of whole traces at horizon {}", under,
                     measure == TraceMeasure::kTotalVariation
                         ? "total variation"
                         : "in nats, from the first system to the second",
                     horizon);
}

std::string closeness_claim(Verdict verdict, const std::optional<Estimate>& divergence,
                            double within) {
  const Estimate bounds = divergence.value_or(Estimate{0, 0, 2});
  const char* claim = "the divergence may be below {0} or above it";
  if (verdict == Verdict::kClose) {
    claim = "the divergence is below {0}, and the total variation below {1:.3g}";
  } else if (verdict == Verdict::kDifferent) {
    claim = bounds.low > within ? "the divergence is above {0}"
                                : "the total variation is above {1:.3g}, the square root of {0}";
  } else if (bounds.high < within) {
    claim = "the divergence is below {0}, but the total variation may be above {1:.3g}";
  }
  return fmt::format(fmt::runtime(claim), within, std::sqrt(within));
}

std::string claim_of(const Comparison& result, double alpha) {
  // Many readers would take a smaller p-value for a finding.
  constexpr double kCustomaryAlpha = 0.05;
  const std::string p_value = p_value_text(result.p_value);
  if (result.verdict == Verdict::kDifferent)
    return fmt::format("the systems behave differently ({})", p_value);
  return fmt::format(
      "no difference was found ({}{})", p_value,
      result.p_value < kCustomaryAlpha ? fmt::format(", and alpha is {:g}", alpha) : "");
}

Fact variation_fact(std::optional<double> bound) {
  if (!bound || *bound >= 1) return {};
  return {"TV", {certain_interval(0, *bound) + ", the total variation of whole traces"}};
}

Fact device_fact(Device device, const std::string& detail) {
  return {"Device", {label(device) + (detail.empty() ? "" : " (" + detail + ")")}};
}

const char* limit_behind(Stop stop) {
  return stop == Stop::kTimeLimit     ? "time_limit"
         : stop == Stop::kMemoryLimit ? "max_memory"
         : stop == Stop::kSteps || stop == Stop::kEpisodes || stop == Stop::kHistories ? label(stop)
                                                                                       : nullptr;
}

}  // namespace tracegap::report
