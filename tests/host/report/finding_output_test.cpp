// Findings that a real run seldom gives, as text, JSON and pages.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <regex>

#include "tracegap/output.hpp"

namespace tracegap::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TransitionFinding made_up_finding() {
  TransitionFinding finding;
  finding.rule = {"observation[7]",
                  Measure::kChange,
                  {.low = 0.25},
                  {{"last change in observation[2]", {.high = -1}}},
                  false,
                  {{9, {{3, 4'000'000'000, 0.1F, 0.3F}, {}}, {1e-30F, -0.7F}}}};
  finding.reached = {100, 200};
  finding.matched = {10, 80};
  finding.means = {1.5, 1.25};
  finding.deviations = {0.5, 0.5};
  finding.size_interval = {0.2, 0.3};
  return finding;
}

Comparison result_with(std::optional<TransitionFinding> finding) {
  Comparison result;
  result.verdict = Verdict::kDifferent;
  result.method = Method::kTransitions;
  result.finding = std::move(finding);
  return result;
}

std::string text_for(const Comparison& result) {
  return report::as_text(result, {"A", "B"}, {});
}

TEST(FindingOutput, ARuleReadsBack) {
  const TransitionRule rule = made_up_finding().rule;
  const TransitionRule read = parse_rule(report::as_json(result_with(made_up_finding()), {}));
  EXPECT_EQ(read.field, rule.field);
  EXPECT_EQ(read.measure, rule.measure);
  EXPECT_EQ(read.event, rule.event);
  EXPECT_EQ(read.where.at(0).interval, rule.where[0].interval);
  EXPECT_EQ(read.favours_first, rule.favours_first);
  EXPECT_EQ(read.testers, rule.testers);
  EXPECT_THROW(parse_rule(report::as_json(result_with({}), {})), InputError);
}

TEST(FindingOutput, TheSizeIsTheWiderGap) {
  TransitionFinding finding = made_up_finding();
  EXPECT_THAT(text_for(result_with(finding)),
              testing::AllOf(HasSubstr("0.25 apart"), HasSubstr("0.2 to 0.3")));
  finding.size_interval = {-0.1, 0.6};
  EXPECT_THAT(text_for(result_with(finding)), Not(HasSubstr("Size")));
  finding.deviations[1] = 2;
  finding.spread_interval = {-1.6, -1.4};
  EXPECT_THAT(text_for(result_with(finding)), HasSubstr("standard deviation of 0.5 in the first"));
  finding.rule.event = {-2e30, -2e30};
  EXPECT_THAT(text_for(result_with(finding)), Not(HasSubstr("Size")));
  finding.rule.event = {1, 1};
  finding.rule.field = "ending";
  EXPECT_THAT(text_for(result_with(finding)),
              testing::AllOf(Not(HasSubstr("Size")), HasSubstr("40%")));
}

TEST(FindingOutput, ASymbolHasRatesButNoSize) {
  TransitionFinding finding = made_up_finding();
  finding.rule.field = "observation";
  Comparison result = result_with(finding);
  result.coverage.emplace();
  EXPECT_THAT(html_report(result, {"A", "B"}, {}),
              testing::AllOf(Not(HasSubstr("Size")), HasSubstr("Rate of the event")));
  result.coverage = Coverage{.fields = {{"observation"}}};
  EXPECT_THAT(text_for(result), HasSubstr("Size"));
}

TEST(FindingOutput, ALongVectorIsCutToWhatTheRuleNames) {
  TransitionFinding finding = made_up_finding();
  ExampleTransition example{.step = 1};
  Coverage coverage;
  for (int i = 0; i < 30; ++i) {
    example.next.numbers.push_back(100 + i);
    coverage.fields.push_back({"observation[" + std::to_string(i) + "]"});
  }
  finding.examples[0] = {example};
  Comparison result = result_with(finding);
  result.coverage = coverage;
  EXPECT_THAT(text_for(result), HasSubstr("see (observation[2] = 102, observation[7] = 107, ...)"));
}

TEST(FindingOutput, ADifferenceNeedNotBePlaced) {
  EXPECT_THAT(text_for(result_with({})), HasSubstr("not placed"));
  EXPECT_THAT(html_report(result_with({}), {"A", "B"}, {}), HasSubstr("not placed"));
}

TEST(FindingOutput, ALongWitnessShowsOnlyItsEnd) {
  Comparison result = result_with({});
  Witness witness{{{"", ""}}, 0, 1};
  for (int step = 1; step <= 10'000; ++step)
    witness.trace.push_back({step < 9'990 && step % 2 == 0 ? "left" : "right", ""});
  witness.trace.back().observation = "x";
  result.witness = witness;
  const std::string text = text_for(result);
  EXPECT_THAT(text, HasSubstr("1-9984. the actions"));
  EXPECT_THAT(text, HasSubstr("9989-9999. do right\n"));
  EXPECT_THAT(text, HasSubstr("10000. do right, see x"));
}

TEST(FindingOutput, EveryPointIsInsideThePlot) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::vector<std::vector<double>> cases{
      {3},
      {0, 1, 2},
      {std::nan(""), -2e30},
      {1, 2, 3, 4, 5, 6, 7, 1e25, std::nan(""), kInfinity, -kInfinity}};
  const std::regex circle(R"re(cx="([^"]*)" cy="([^"]*)")re");
  for (const std::vector<double>& values : cases) {
    TransitionFinding finding = made_up_finding();
    for (const double value : values) finding.points[1].push_back({value, value});
    const std::string page = html_report(result_with(finding), {"A", "B"}, {});
    std::size_t drawn = 0;
    for (std::sregex_iterator at(page.begin(), page.end(), circle), end; at != end; ++at, ++drawn) {
      EXPECT_THAT(std::stod((*at)[1]), testing::DoubleNear(250, 250));
      EXPECT_THAT(std::stod((*at)[2]), testing::DoubleNear(154, 154));
    }
    EXPECT_EQ(drawn, values.size());
  }
}

}  // namespace
}  // namespace tracegap::test
