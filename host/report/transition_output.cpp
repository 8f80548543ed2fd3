#include "host/report/transition_output.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "host/core/option_values.hpp"
#include "host/report/charts.hpp"
#include "host/report/html.hpp"
#include "host/report/labels.hpp"

namespace tracegap::report {
namespace {

/// A vector of more would not fit a line.
constexpr std::size_t kMostNumbersShown = 6;
/// An event past this is NaN or an infinity, which has no size: see `Interval`.
constexpr double kLargestTrueValue = 1e29;

std::string rate_line(const Replay::Side& side, const std::string& name) {
  if (side.reached == 0) return "  no transition got there in " + name;
  return fmt::format("  {:<7} ({} of {}) in {}", fmt::format("{:.4g}%", 100 * rate_of(side)),
                     grouped(side.matched), counted(side.reached, "transition", "transitions"),
                     name);
}

std::string both_sides(const std::array<double, 2>& values) {
  const int digits = digits_to_tell_apart(values[0], values[1]);
  return fmt::format("{:.{}g} in the first system and {:.{}g} in the second", values[0], digits,
                     values[1], digits);
}

/// The gap between the means or the one between the deviations, whichever is surely wider. There is
/// none if both may be 0.
std::optional<Fact> size_fact(const TransitionFinding& finding, const CompareOptions& options) {
  const TransitionRule& rule = finding.rule;
  if (rule.field == "ending" || rule.event.low >= kLargestTrueValue ||
      rule.event.high <= -kLargestTrueValue) {
    return std::nullopt;
  }
  // Of its size, so that one which holds 0 begins below 0.
  const auto unsigned_gap = [](const std::optional<Interval>& gap) {
    if (!gap) return Interval{0, 0};
    return gap->low + gap->high > 0 ? *gap : Interval{-gap->high, -gap->low};
  };
  const Interval shift = unsigned_gap(finding.size_interval);
  const Interval widening = unsigned_gap(finding.spread_interval);
  const bool is_residual =
      rule.measure == Measure::kResidual || rule.measure == Measure::kResidualSize;
  // A shift of the residuals, or one particular value, is no matter of spread.
  const bool is_one_value = std::isfinite(rule.event.low) && std::isfinite(rule.event.high);
  const bool may_be_spread =
      rule.measure == Measure::kResidualSize || (!is_residual && !is_one_value);
  const bool is_spread = may_be_spread && widening.low > shift.low;
  const auto [low, high] = is_spread ? widening : shift;
  if (low <= 0) return std::nullopt;
  const char* subject = rule.measure == Measure::kChange ? "its change" : "it";
  const double gap = (low + high) / 2;
  Fact fact{"Size", {}};
  if (is_spread) {
    fact.lines = {fmt::format("{} has a standard deviation of {}: {:.3g} apart",
                              is_residual ? "its gap from the expected value" : subject,
                              both_sides(finding.deviations), gap)};
  } else if (is_residual) {
    fact.lines = {fmt::format("on average it comes out {:.3g} {} in the first system", gap,
                              finding.means[0] > finding.means[1] ? "higher" : "lower")};
  } else {
    fact.lines = {
        fmt::format("{} averages {}: {:.3g} apart", subject, both_sides(finding.means), gap)};
  }
  fact.lines.push_back(fmt::format("The gap is {:.3g} to {:.3g}, at 99% confidence.", low, high));
  if (high <= options.atol)
    fact.lines.emplace_back(
        "That is within `atol`. If it is only rounding, raise `atol` or `rtol`.");
  return fact;
}

Fact confirmation_fact(const TransitionFinding& finding) {
  if (finding.fresh_pairs == 0) {
    return {"Confirmed",
            {"not tried on fresh episodes, so these figures may overstate it; 'replay' tries it"}};
  }
  const std::string trial =
      fmt::format("{} of episodes ({})", counted(finding.fresh_pairs, "fresh pair", "fresh pairs"),
                  p_value_text(finding.p_value));
  if (finding.confirmed) return {"Confirmed", {"yes, on " + trial}};
  return {"Confirmed",
          {"no, not on " + trial, "The verdict holds, but this may not be the place."}};
}

bool is_named_by(const TransitionRule& rule, const std::string& name) {
  return name == rule.field || std::ranges::any_of(rule.where, [&](const Condition& condition) {
           return condition.quantity == name || condition.quantity.ends_with(' ' + name);
         });
}

/// `name_at` gives the name of each of its numbers.
template <class NameAt>
std::string value_words(const ExampleTransition::Value& value, const TransitionRule& rule,
                        NameAt name_at) {
  const std::vector<double>& numbers = value.numbers;
  if (!value.name.empty() && numbers.size() <= kMostNumbersShown) return shortened(value.name);
  if (numbers.empty()) return "";
  if (numbers.size() == 1) return fmt::format("{:.6g}", numbers[0]);
  if (numbers.size() <= kMostNumbersShown) return fmt::format("({:.6g})", fmt::join(numbers, ", "));
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (const std::string name = name_at(i); is_named_by(rule, name))
      parts.push_back(fmt::format("{} = {:.6g}", name, numbers[i]));
  }
  if (!parts.empty()) return fmt::format("({}, ...)", fmt::join(parts, ", "));
  return fmt::format("({:.6g}, {:.6g}, ...)", numbers[0], numbers[1]);
}

/// Whether it is a symbol or a mask, whose numbers are only codes. Only true numbers have a range.
bool holds_codes(const std::string& name, const std::optional<Coverage>& coverage) {
  if (name.ends_with("mask")) return true;
  return name.ends_with("observation") && coverage &&
         std::ranges::none_of(coverage->fields, [](const Coverage::Range& range) {
           return range.field.ends_with("observation");
         });
}

Facts finding_facts(const TransitionFinding& finding, const std::optional<Coverage>& coverage,
                    const Subjects& subjects, const CompareOptions& options) {
  Facts facts = rule_facts(finding, {finding.reached[0], finding.matched[0]},
                           {finding.reached[1], finding.matched[1]}, subjects);
  const std::optional<Fact> size = size_fact(finding, options);
  if (size && !holds_codes(finding.rule.field, coverage)) facts.push_back(*size);
  facts.push_back(confirmation_fact(finding));
  return facts;
}

Facts coverage_facts(const Coverage& coverage) {
  std::vector<std::string> endings;
  for (const auto& [ending, word] : {std::pair{Ending::kTerminated, "terminated"},
                                     {Ending::kTruncated, "truncated"},
                                     {Ending::kNone, "still going when last seen"}}) {
    const std::uint64_t first = coverage.endings[0][static_cast<std::size_t>(ending)];
    const std::uint64_t second = coverage.endings[1][static_cast<std::size_t>(ending)];
    endings.push_back(first + second == 0
                          ? fmt::format("none {}", word)
                          : fmt::format("{} and {} {}", grouped(first), grouped(second), word));
  }
  return {{"Covered",
           {fmt::format("{} of episodes; the longest took {}, of at most {} that it would read",
                        counted(coverage.pairs, "pair", "pairs"),
                        counted(coverage.longest_episode, "step", "steps"),
                        grouped(coverage.episode_limit))}},
          {"Endings", {fmt::format("{}", fmt::join(endings, "; "))}}};
}

std::string range_text(const Coverage::Range& range) {
  if (!std::isfinite(range.low) || range.low > range.high)
    return range.not_finite > 0 ? "never finite" : "never seen";
  const int digits = digits_to_tell_apart(range.low, range.high);
  std::string text = range.low == range.high
                         ? fmt::format("always {:.6g}", range.low)
                         : fmt::format("{:.{}g} to {:.{}g}", range.low, digits, range.high, digits);
  if (range.not_finite > 0) text += fmt::format(", and {} not finite", grouped(range.not_finite));
  return text;
}

Fact step_gap_fact(const StepGap& gap) {
  constexpr std::array kSides{"first", "second"};
  return {
      "Largest gap",
      {fmt::format("{:.2g} in {}, over {} of the {} that the {} predicted", gap.largest, gap.field,
                   counted(gap.transitions, "step", "steps"), kSides[1 - gap.reference],
                   kSides[gap.reference]),
       fmt::format("A step moves it by about {:.2g}. Single precision alone would cause {:.2g}, "
                   "and the {} misses its own steps by up to {:.2g}.",
                   gap.step, gap.single_precision, kSides[gap.reference], gap.largest_own)}};
}

/// What finding nothing leaves open.
Fact limits_of_a_pass(const CompareOptions& options) {
  Fact fact{"Could miss", {"what is rare, or lies outside those ranges; more `steps` look closer"}};
  if (options.atol == 0 && options.rtol == 0) return fact;
  fact.lines.push_back(fmt::format(
      "A gap within tolerance (`atol={}`, `rtol={}`) is blurred: unlikely to show, and not ruled "
      "out.",
      short_exponent(fmt::to_string(options.atol)), short_exponent(fmt::to_string(options.rtol))));
  return fact;
}

/// The observation, the action, the next observation, the reward, the ending and the measure. Each
/// is empty where it says nothing, and long vectors are cut to the numbers that the rule names.
std::array<std::string, 6> example_words(const ExampleTransition& example,
                                         const TransitionRule& rule,
                                         const std::optional<Coverage>& coverage) {
  const auto field_at = [&](std::size_t i) {
    return coverage && i < coverage->fields.size() ? coverage->fields[i].field : "";
  };
  const auto action_at = [](std::size_t i) { return fmt::format("action[{}]", i); };
  constexpr std::array kEndings{"", "terminated", "truncated"};
  const bool shows_reward = example.step > 0 && (example.reward != 0 || rule.field == "reward");
  return {value_words(example.observation, rule, field_at),
          value_words(example.action, rule, action_at),
          value_words(example.next, rule, field_at),
          shows_reward ? fmt::format("{:.6g}", example.reward) : "",
          kEndings[static_cast<std::size_t>(example.ending)],
          rule.measure == Measure::kValue ? "" : fmt::format("{:.4g}", example.measured)};
}

/// Enough for the classic control tasks and their reward. The JSON has them all.
constexpr std::size_t kMostRangesInText = 10;

Fact examples_fact(const TransitionFinding& finding, const std::optional<Coverage>& coverage) {
  constexpr std::array kMeasures{"", "change", "residual", "size of residual"};
  Fact fact{"Example", {}};
  for (std::size_t side = 0; side < 2; ++side) {
    if (finding.examples[side].empty()) continue;
    const ExampleTransition& example = finding.examples[side].front();
    const auto [from, action, next, reward, ending, measured] =
        example_words(example, finding.rule, coverage);
    const char* system = side == 0 ? "first" : "second";
    fact.lines.push_back(example.step == 0
                             ? fmt::format("in the {}, at reset:", system)
                             : fmt::format("in the {}, at step {}: {}do {}", system,
                                           grouped(example.step),
                                           from.empty() ? "" : "from " + from + ", ", action));
    std::string outcome = "  see " + next;
    if (!reward.empty()) outcome += ", reward " + reward;
    if (!ending.empty()) outcome += ", " + ending;
    if (!measured.empty()) {
      outcome += fmt::format("; {} {}", kMeasures[static_cast<std::size_t>(finding.rule.measure)],
                             measured);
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

/// Keeps the page of a large observation small. The JSON has them all.
constexpr std::size_t kMostRangesOnPage = 200;

std::string scatter_section(const TransitionFinding& finding, const Subjects& subjects) {
  std::string caption =
      "Each dot is a transition, from a sample that favours rare ones. The finding counts those in "
      "the shaded region.";
  if (finding.rule.measure == Measure::kResidual ||
      finding.rule.measure == Measure::kResidualSize) {
    caption += finding.rule.by_reference
                   ? " A residual is the gap from what the restored simulator predicts."
                   : " A residual is what is left after a smooth model of both systems together.";
  }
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
                             const std::optional<Coverage>& coverage) {
  const std::size_t longest = std::max(finding.examples[0].size(), finding.examples[1].size());
  if (longest == 0) return "";
  const TransitionRule& rule = finding.rule;
  TextTable table{{"System", "Step", "From", "Do", "See", "Reward", "Ending", measure_name(rule)}};
  for (std::size_t i = 0; i < 2 * longest; ++i) {
    const std::size_t side = i % 2;
    if (i / 2 >= finding.examples[side].size()) continue;
    const ExampleTransition& example = finding.examples[side][i / 2];
    table.push_back(
        {side == 0 ? "first" : "second", example.step == 0 ? "reset" : grouped(example.step)});
    std::ranges::move(example_words(example, rule, coverage), std::back_inserter(table.back()));
  }
  return html_section(
      "Example transitions",
      "In pairs, one from each system, as alike as could be found in all but the finding's field.",
      html_table(table), true);
}

}  // namespace

Facts rule_facts(const TransitionFinding& finding, const Replay::Side& first,
                 const Replay::Side& second, const Subjects& subjects) {
  const std::string& field = finding.rule.field;
  return {{"Field", {field}},
          {"Where", {finding.where_text}},
          {"How often",
           {field + ' ' + finding.event_text, rate_line(first, subjects.first),
            rate_line(second, subjects.second)}}};
}

Fact difference_not_placed() {
  return {"Where",
          {"not placed: the verdict holds, but no short rule or test shows it",
           "A larger budget, without `early_stop`, may find one."}};
}

std::string measure_name(const TransitionRule& rule) {
  constexpr std::array kPrefixes{"", "change in ", "residual of ", "size of the residual of "};
  return kPrefixes[static_cast<std::size_t>(rule.measure)] + rule.field;
}

std::string transition_rows(const Comparison& result, const Subjects& subjects,
                            const CompareOptions& options) {
  // Two engines always differ a little, so where no cause is named, the size matters.
  Facts gap;
  if (result.causes.empty() && result.coverage && result.coverage->step_gap)
    gap.push_back(step_gap_fact(*result.coverage->step_gap));
  if (const auto& finding = result.finding) {
    return rows_of(finding_facts(*finding, result.coverage, subjects, options)) +
           rows_of({examples_fact(*finding, result.coverage)}) + rows_of(gap);
  }
  if (result.verdict == Verdict::kDifferent)
    return result.witness || result.paper || !result.causes.empty()
               ? ""
               : rows_of({difference_not_placed()}) + rows_of(gap);
  if (!result.coverage || result.coverage->pairs == 0) return "";
  Facts facts = coverage_facts(*result.coverage);
  facts.push_back(ranges_fact(result.coverage->fields));
  if (result.coverage->step_gap) facts.push_back(step_gap_fact(*result.coverage->step_gap));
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

std::string finding_sections(const TransitionFinding& finding, const Comparison& result,
                             const Subjects& subjects, const CompareOptions& options) {
  const bool can_be_plotted = !holds_codes(finding.rule.field, result.coverage) &&
                              !holds_codes(finding.plotted_against, result.coverage);
  return html_section("Finding", "Where single transitions come out differently.",
                      facts_table(finding_facts(finding, result.coverage, subjects, options))) +
         (can_be_plotted ? scatter_section(finding, subjects)
                         : rates_section(finding, {finding.reached[0], finding.matched[0]},
                                         {finding.reached[1], finding.matched[1]}, subjects)) +
         examples_section(finding, result.coverage);
}

std::string coverage_sections(const Coverage& coverage, Verdict verdict,
                              const CompareOptions& options) {
  Facts facts = coverage_facts(coverage);
  if (coverage.step_gap) facts.push_back(step_gap_fact(*coverage.step_gap));
  if (verdict != Verdict::kDifferent) facts.push_back(limits_of_a_pass(options));
  Facts ranges;
  for (const Coverage::Range& range : coverage.fields) {
    if (ranges.size() < kMostRangesOnPage) ranges.push_back({range.field, {range_text(range)}});
  }
  if (ranges.size() < coverage.fields.size())
    ranges.push_back({"", {fmt::format("and {} more", coverage.fields.size() - ranges.size())}});
  return html_section(
             "Coverage",
             "What the episodes reached. Two counts are the first system's, then the second's.",
             facts_table(facts)) +
         (ranges.empty() ? ""
                         : html_section("Ranges", "Of each field, in both systems together.",
                                        scrolling(facts_table(ranges))));
}

std::string replayed_rule_sections(const TransitionFinding& finding, const Replay& result,
                                   const Subjects& subjects) {
  return html_section("Finding", "The rule that was replayed, with its counts on fresh episodes.",
                      facts_table(rule_facts(finding, result.first, result.second, subjects))) +
         rates_section(finding, result.first, result.second, subjects);
}

}  // namespace tracegap::report
