#include "host/io/results/finding_json.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "host/core/limits.hpp"

namespace tracegap::formats {
namespace {

constexpr std::string_view kFindingFormat = "tracegap-finding";
constexpr std::array<std::string_view, 4> kMeasureNames{"value", "change", "residual",
                                                        "residual size"};

Json end_json(double end) {
  return std::isfinite(end) ? Json(end) : Json();
}

/// In a float's own few digits, where those read back as the same float.
Json float_json(float number) {
  const double brief = to_number(fmt::to_string(number)).value_or(0);
  return static_cast<float>(brief) == number ? brief : number;
}

Json tester_json(const Tester& tester) {
  Json phases = Json::array();
  for (const auto& [until, seed, redraw, random] : tester.phases) {
    phases.push_back({{"until", until},
                      {"seed", seed},
                      {"redraw", float_json(redraw)},
                      {"random", float_json(random)}});
  }
  Json weights = Json::array();
  for (const float weight : tester.weights) weights.push_back(float_json(weight));
  return {{"length", tester.length}, {"phases", phases}, {"weights", weights}};
}

Json example_value_json(const ExampleTransition::Value& value) {
  if (!value.name.empty()) return value.name;
  Json numbers;
  for (const double number : value.numbers) numbers.push_back(number_json(number));
  return numbers;
}

Json examples_json(const std::vector<ExampleTransition>& examples) {
  const std::array endings{Json(), Json("terminated"), Json("truncated")};
  Json list = Json::array();
  for (const ExampleTransition& example : examples) {
    list.push_back({{"step", example.step},
                    {"observation", example_value_json(example.observation)},
                    {"action", example_value_json(example.action)},
                    {"next", example_value_json(example.next)},
                    {"reward", number_json(example.reward)},
                    {"ending", endings[static_cast<std::size_t>(example.ending)]},
                    {"measured", number_json(example.measured)}});
  }
  return list;
}

std::vector<JsonValue> from_to_many(const JsonValue& list, std::size_t least, std::size_t most,
                                    std::string_view what) {
  std::vector<JsonValue> items = list.items();
  if (items.size() < least || items.size() > most) {
    list.fail(least == most ? fmt::format("there must be {} {}, not {}.", most, what, items.size())
                            : fmt::format("there must be from {} to {} {}, not {}.", least, most,
                                          what, items.size()));
  }
  return items;
}

Interval read_interval(const JsonValue& low, const JsonValue& high) {
  Interval interval;
  if (!low.is_null()) interval.low = low.number();
  if (!high.is_null()) interval.high = high.number();
  if (interval.low > interval.high)
    low.fail(fmt::format("nothing lies from {} to {}. Put the low end first.", interval.low,
                         interval.high));
  return interval;
}

Tester read_tester(const JsonValue& value) {
  constexpr u64 kWord = std::numeric_limits<u32>::max();
  value.allow_only({"length", "phases", "weights"});
  Tester tester{static_cast<u32>(value["length"].count(limits::kHorizon))};
  for (const JsonValue& phase : from_to_many(value["phases"], 1, Tester::kMostPhases, "phases")) {
    phase.allow_only({"until", "seed", "redraw", "random"});
    tester.phases.push_back({static_cast<u32>(phase["until"].count(kWord)),
                             static_cast<u32>(phase["seed"].count(kWord)),
                             static_cast<float>(phase["redraw"].probability()),
                             static_cast<float>(phase["random"].probability())});
  }
  for (const JsonValue& weight : value["weights"].items()) {
    // The largest float's shortest digits lie just past it.
    constexpr double kLargest = std::numeric_limits<float>::max();
    if (std::abs(weight.number()) > kLargest * (1 + 1e-7))
      weight.fail(fmt::format("the weight {} is too large for 32 bits.", weight.number()));
    tester.weights.push_back(static_cast<float>(std::clamp(weight.number(), -kLargest, kLargest)));
  }
  return tester;
}

Measure read_measure(const JsonValue& value) {
  const auto found = std::ranges::find(kMeasureNames, value.name());
  if (found == kMeasureNames.end()) {
    value.fail(fmt::format("'{}' is not a measure. Use one of: {}.", value.name().substr(0, 40),
                           fmt::join(kMeasureNames, ", ")));
  }
  return static_cast<Measure>(found - kMeasureNames.begin());
}

}  // namespace

Json number_json(double number) {
  return std::isfinite(number) ? Json(number)
                               : Json(std::isnan(number) ? "nan" : fmt::to_string(number));
}

Json finding_json(const TransitionFinding& finding) {
  const TransitionRule& rule = finding.rule;
  Json where = Json::array();
  for (const auto& [quantity, interval] : rule.where) {
    where.push_back({{"quantity", quantity},
                     {"low", end_json(interval.low)},
                     {"high", end_json(interval.high)}});
  }
  Json testers = Json::array();
  for (const Tester& tester : rule.testers) testers.push_back(tester_json(tester));
  const auto pair = [](const auto& first, const auto& second) {
    return Json::array({first, second});
  };
  return {
      {"format", kFindingFormat},
      {"version", 1},
      {"field", rule.field},
      {"measure", kMeasureNames[static_cast<std::size_t>(rule.measure)]},
      {"event", pair(end_json(rule.event.low), end_json(rule.event.high))},
      {"event_text", finding.event_text},
      {"where", where},
      {"where_text", finding.where_text},
      {"favours_first", rule.favours_first},
      {"confirmed", finding.confirmed},
      {"p_value", finding.p_value},
      {"fresh_pairs", finding.fresh_pairs},
      {"reached", finding.reached},
      {"matched", finding.matched},
      {"means", finding.means},
      {"deviations", finding.deviations},
      {"size", finding.means[0] - finding.means[1]},
      {"examples", pair(examples_json(finding.examples[0]), examples_json(finding.examples[1]))},
      {"testers", testers}};
}

TransitionFinding read_finding(const JsonValue& value) {
  if (const std::string format = value.format(); format != kFindingFormat)
    value.fail(fmt::format("this is a {} file, not a finding.", format.substr(0, 40)));
  value.allow_only({"format", "version", "field", "measure", "event", "event_text", "where",
                    "where_text", "favours_first", "confirmed", "p_value", "fresh_pairs", "reached",
                    "matched", "means", "deviations", "size", "examples", "testers"});
  const std::vector<JsonValue> event = from_to_many(value["event"], 2, 2, "ends of the event");
  TransitionRule rule{.field = value["field"].name(),
                      .measure = read_measure(value["measure"]),
                      .event = read_interval(event[0], event[1]),
                      .favours_first = value["favours_first"].flag()};
  for (const JsonValue& item : from_to_many(value["where"], 0, limits::kConditions, "conditions")) {
    item.allow_only({"quantity", "low", "high"});
    rule.where.push_back({item["quantity"].name(), read_interval(item["low"], item["high"])});
  }
  for (const JsonValue& item : from_to_many(value["testers"], 0, limits::kTesters, "testers"))
    rule.testers.push_back(read_tester(item));
  TransitionFinding finding;
  finding.rule = std::move(rule);
  finding.where_text = value["where_text"].name();
  finding.event_text = value["event_text"].name();
  return finding;
}

}  // namespace tracegap::formats
