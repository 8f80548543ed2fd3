#include "host/report/transition_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "host/report/labels.hpp"
#include "host/report/transition_words.hpp"
#include "host/report/words.hpp"

namespace tracegap::report {
namespace {

/// Enough for the classic control tasks and their reward. The JSON has them all.
constexpr std::size_t kMostRangesInText = 10;

Fact examples_fact(const TransitionFinding& finding, const std::optional<Coverage>& coverage) {
  constexpr std::array kMeasures{"", "change", "residual", "size of residual"};
  Fact fact{"Example", {}};
  for (std::size_t side = 0; side < 2; ++side) {
    if (finding.examples[side].empty()) continue;
    const ExampleTransition& example = finding.examples[side].front();
    const ExampleWords words = example_words(example, finding.rule, coverage);
    const char* system = side == 0 ? "first" : "second";
    fact.lines.push_back(
        example.step == 0
            ? fmt::format("in the {}, at reset:", system)
            : fmt::format("in the {}, at step {}: {}do {}", system, grouped(example.step),
                          words.observation.empty() ? "" : "from " + words.observation + ", ",
                          words.action));
    std::string outcome = "  see " + words.next;
    if (!words.reward.empty()) outcome += ", reward " + words.reward;
    if (!words.ending.empty()) outcome += ", " + words.ending;
    if (!words.measured.empty()) {
      outcome += fmt::format("; {} {}", kMeasures[static_cast<std::size_t>(finding.rule.measure)],
                             words.measured);
    }
    fact.lines.push_back(outcome);
  }
  return fact;
}

/// If there are many, the first few and the last, which is the reward.
Fact ranges_fact(const std::vector<Coverage::Range>& all) {
  std::vector<Coverage::Range> shown = all;
  if (all.size() > kMostRangesInText)
    shown.erase(shown.begin() + kMostRangesInText - 2, shown.end() - 1);
  std::size_t width = 0;
  for (const Coverage::Range& range : shown) width = std::max(width, range.field.size());
  Fact fact{"Ranges", {}};
  for (const Coverage::Range& range : shown)
    fact.lines.push_back(fmt::format("{:<{}}  {}", range.field, width, range_text(range)));
  if (shown.size() < all.size()) {
    fact.lines.insert(fact.lines.end() - 1,
                      fmt::format("and {} more, in the JSON", grouped(all.size() - shown.size())));
  }
  return fact;
}

}  // namespace

std::string transition_rows(const Comparison& result, const Subjects& subjects,
                            const CompareOptions& options) {
  if (const auto& finding = result.finding) {
    return rows_of(finding_facts(*finding, result.coverage, subjects, options)) +
           rows_of({examples_fact(*finding, result.coverage)});
  }
  if (result.verdict == Verdict::kDifferent)
    return result.witness || result.paper ? "" : rows_of({difference_not_placed()});
  if (!result.coverage || result.coverage->pairs == 0) return "";
  std::vector<Fact> facts = coverage_facts(*result.coverage);
  facts.push_back(ranges_fact(result.coverage->fields));
  if (result.method == Method::kTransitions && result.verdict == Verdict::kUndetected)
    facts.push_back(limits_of_a_pass(options));
  return rows_of(facts);
}

std::string ranking_by_findings(const std::vector<Candidate<Comparison>>& ranking) {
  constexpr std::string_view kColumns = "{:>4}  {:<11} {:<17} {:<24} {}\n";
  std::string text = fmt::format(kColumns, "Rank", "Verdict", "Found after", "Field", "System");
  for (std::size_t i = 0; i < ranking.size(); ++i) {
    const Comparison& result = ranking[i].result;
    text += fmt::format(kColumns, i + 1, label(result.verdict),
                        result.found_after ? counted(*result.found_after, "step", "steps") : "",
                        result.finding ? printable(result.finding->rule.field) : "",
                        printable(ranking[i].name));
  }
  return text;
}

}  // namespace tracegap::report
