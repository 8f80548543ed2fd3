#include "host/report/transition_words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "host/core/option_values.hpp"
#include "host/report/words.hpp"

namespace tracegap::report {
namespace {

/// A vector of more would not fit a line.
constexpr std::size_t kMostNumbersShown = 6;
/// An event past this is NaN or an infinity, which has no size: see `Interval`.
constexpr double kLargestTrueValue = 1e29;

std::string rate_line(const Replay::Side& side, const std::string& name) {
  if (side.reached == 0) return "  no transition got there in " + name;
  const double rate = static_cast<double>(side.matched) / static_cast<double>(side.reached);
  return fmt::format("  {:<7} ({} of {}) in {}", fmt::format("{:.4g}%", 100 * rate),
                     grouped(side.matched), counted(side.reached, "transition", "transitions"),
                     name);
}

std::string both_sides(const std::array<double, 2>& values) {
  const int digits = digits_to_tell_apart(values[0], values[1]);
  return fmt::format("{:.{}g} in the first system and {:.{}g} in the second", values[0], digits,
                     values[1], digits);
}

/// The gap between the means or the one between the deviations, whichever is wider.
std::optional<Fact> size_fact(const TransitionFinding& finding, const CompareOptions& options) {
  const TransitionRule& rule = finding.rule;
  const double shift = finding.means[0] - finding.means[1];
  const double widening = finding.deviations[0] - finding.deviations[1];
  const bool is_known = std::isfinite(shift) && std::isfinite(widening) && finding.reached[0] > 0 &&
                        finding.reached[1] > 0 && rule.event.low < kLargestTrueValue &&
                        rule.event.high > -kLargestTrueValue;
  if (rule.field == "ending" || !is_known || (shift == 0 && widening == 0)) return std::nullopt;
  const bool is_residual =
      rule.measure == Measure::kResidual || rule.measure == Measure::kResidualSize;
  const char* subject = rule.measure == Measure::kChange ? "its change" : "it";
  Fact fact{"Size", {}};
  // A lean of the residuals, or one particular value, is no matter of spread.
  const bool is_one_value = std::isfinite(rule.event.low) && std::isfinite(rule.event.high);
  const bool may_be_spread =
      rule.measure == Measure::kResidualSize || (!is_residual && !is_one_value);
  if (may_be_spread && std::abs(widening) > std::abs(shift)) {
    fact.lines = {fmt::format("{} has a standard deviation of {}",
                              is_residual ? "about its expected value, it" : subject,
                              both_sides(finding.deviations))};
  } else if (is_residual) {
    fact.lines = {fmt::format("on average it comes out {:.3g} {} in the first system",
                              std::abs(shift), shift > 0 ? "higher" : "lower")};
  } else {
    fact.lines = {fmt::format("{} averages {}: {:.3g} apart", subject, both_sides(finding.means),
                              std::abs(shift))};
  }
  if (std::max(std::abs(shift), std::abs(widening)) <= options.atol)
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

}  // namespace

std::vector<Fact> rule_facts(const TransitionFinding& finding, const Replay::Side& first,
                             const Replay::Side& second, const Subjects& subjects) {
  const std::string& field = finding.rule.field;
  return {{"Field", {field}},
          {"Where", {finding.where_text}},
          {"How often",
           {field + ' ' + finding.event_text, rate_line(first, subjects.first),
            rate_line(second, subjects.second)}}};
}

// Only numbers have a range.
bool holds_codes(const std::string& name, const std::optional<Coverage>& coverage) {
  if (name.ends_with("mask")) return true;
  return name.ends_with("observation") && coverage &&
         std::ranges::none_of(coverage->fields, [](const Coverage::Range& range) {
           return range.field.ends_with("observation");
         });
}

std::vector<Fact> finding_facts(const TransitionFinding& finding,
                                const std::optional<Coverage>& coverage, const Subjects& subjects,
                                const CompareOptions& options) {
  std::vector<Fact> facts = rule_facts(finding, {finding.reached[0], finding.matched[0]},
                                       {finding.reached[1], finding.matched[1]}, subjects);
  const std::optional<Fact> size = size_fact(finding, options);
  if (size && !holds_codes(finding.rule.field, coverage)) facts.push_back(*size);
  facts.push_back(confirmation_fact(finding));
  return facts;
}

std::vector<Fact> coverage_facts(const Coverage& coverage) {
  std::vector<std::string> endings;
  for (const auto& [ending, word] : {std::pair{Ending::kTerminated, "terminated"},
                                     {Ending::kTruncated, "truncated"},
                                     {Ending::kNone, "stopped by the tester"}}) {
    const std::uint64_t first = coverage.endings[0][static_cast<std::size_t>(ending)];
    const std::uint64_t second = coverage.endings[1][static_cast<std::size_t>(ending)];
    endings.push_back(first + second == 0
                          ? fmt::format("none {}", word)
                          : fmt::format("{} and {} {}", grouped(first), grouped(second), word));
  }
  return {{"Covered",
           {fmt::format("{} of episodes; the longest took {}, and the limit was {}",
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

Fact limits_of_a_pass(const CompareOptions& options) {
  Fact fact{"Could miss", {"what is rare, or lies outside those ranges; more `steps` look closer"}};
  if (options.atol == 0 && options.rtol == 0) return fact;
  fact.lines.push_back(fmt::format(
      "A gap within tolerance (`atol={}`, `rtol={}`) is blurred: unlikely to show, and not ruled "
      "out.",
      short_exponent(fmt::to_string(options.atol)), short_exponent(fmt::to_string(options.rtol))));
  return fact;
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

ExampleWords example_words(const ExampleTransition& example, const TransitionRule& rule,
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

}  // namespace tracegap::report
