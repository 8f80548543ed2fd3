#include "host/report/transition_sections.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/report/charts.hpp"
#include "host/report/html.hpp"
#include "host/report/scatter.hpp"
#include "host/report/transition_words.hpp"
#include "host/report/words.hpp"

namespace tracegap::report {
namespace {

/// Keeps the page of a large observation small. The JSON has them all.
constexpr std::size_t kMostRangesOnPage = 200;

std::string scatter_section(const TransitionFinding& finding, const Subjects& subjects) {
  std::string caption = "A sample that favours rare cases. The event is in the shaded region.";
  if (finding.rule.measure == Measure::kResidual || finding.rule.measure == Measure::kResidualSize)
    caption += " A residual is what is left after a smooth model of both systems together.";
  return html_section("Transitions of both systems", caption,
                      scatter_chart(finding) + chart_key({subjects.first, subjects.second}));
}

std::string rates_section(const TransitionFinding& finding, const Replay::Side& first,
                          const Replay::Side& second, const Subjects& subjects) {
  return html_section("Rate of the event", "Among the transitions that met the conditions.",
                      bar_chart({{finding.rule.field + ' ' + finding.event_text,
                                  {rate_of(first), rate_of(second)}}},
                                {subjects.first, subjects.second}));
}

std::string examples_section(const TransitionFinding& finding,
                             const std::optional<Coverage>& coverage, const Subjects& subjects) {
  const std::size_t longest = std::max(finding.examples[0].size(), finding.examples[1].size());
  if (longest == 0) return "";
  const TransitionRule& rule = finding.rule;
  std::string html = fmt::format(
      "<table class=\"examples\"><tr><th>System</th><th>Step</th><th>From</th><th>Do</th>"
      "<th>See</th><th>Reward</th><th>Ending</th><th>{}</th></tr>\n",
      rule.measure == Measure::kValue ? "" : escaped(measure_name(rule)));
  for (std::size_t i = 0; i < 2 * longest; ++i) {
    const std::size_t side = i % 2;
    if (i / 2 >= finding.examples[side].size()) continue;
    const ExampleTransition& example = finding.examples[side][i / 2];
    const ExampleWords words = example_words(example, rule, coverage);
    html += fmt::format(R"(<tr><td class="key number"><i class="s{}"></i>{}</td><td>{}</td>)", side,
                        side == 0 ? "first" : "second",
                        example.step == 0 ? "reset" : grouped(example.step));
    for (const std::string& cell :
         {words.observation, words.action, words.next, words.reward, words.ending, words.measured})
      html += "<td>" + escaped(cell) + "</td>";
    html += "</tr>\n";
  }
  return html_section("Example transitions",
                      "The two of each pair are as alike as could be found, but for the field.",
                      html + "</table>" + chart_key({subjects.first, subjects.second}), true);
}

}  // namespace

std::string finding_sections(const TransitionFinding& finding, const Comparison& result,
                             const Subjects& subjects, const CompareOptions& options) {
  const bool can_be_plotted = !holds_codes(finding.rule.field, result.coverage) &&
                              !holds_codes(finding.plotted_against, result.coverage);
  return html_section("Finding", "Where single transitions come out differently.",
                      facts_table(finding_facts(finding, result.coverage, subjects, options))) +
         (can_be_plotted ? scatter_section(finding, subjects)
                         : rates_section(finding, {finding.reached[0], finding.matched[0]},
                                         {finding.reached[1], finding.matched[1]}, subjects)) +
         examples_section(finding, result.coverage, subjects);
}

std::string coverage_sections(const Coverage& coverage, Verdict verdict,
                              const CompareOptions& options) {
  std::vector<Fact> facts = coverage_facts(coverage);
  if (verdict != Verdict::kDifferent) facts.push_back(limits_of_a_pass(options));
  std::vector<Fact> ranges;
  for (const Coverage::Range& range : coverage.fields) {
    if (ranges.size() < kMostRangesOnPage) ranges.push_back({range.field, {range_text(range)}});
  }
  if (ranges.size() < coverage.fields.size())
    ranges.push_back({"", {fmt::format("and {} more", coverage.fields.size() - ranges.size())}});
  return html_section("Coverage",
                      "What the critic saw. Of two counts, the first system's is first.",
                      facts_table(facts)) +
         (ranges.empty()
              ? ""
              : html_section("Ranges", "Of each field, in both systems together.",
                             "<div class=\"scrolls\">" + facts_table(ranges) + "</div>"));
}

std::string replayed_rule_sections(const TransitionFinding& finding, const Replay& result,
                                   const Subjects& subjects) {
  return html_section("Finding", "The rule that was replayed, with its counts on fresh episodes.",
                      facts_table(rule_facts(finding, result.first, result.second, subjects))) +
         rates_section(finding, result.first, result.second, subjects);
}

}  // namespace tracegap::report
