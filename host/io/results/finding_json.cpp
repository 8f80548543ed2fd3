#include "host/io/results/finding_json.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "host/core/files.hpp"
#include "host/core/limits.hpp"
#include "host/io/results/first_difference_json.hpp"
#include "host/io/text/json_document.hpp"
#include "tracegap/systems.hpp"

namespace tracegap {
namespace formats {
namespace {

constexpr std::string_view kFindingFormat = "tracegap-finding";
constexpr std::array<std::string_view, 4> kMeasureNames{"value", "change", "residual",
                                                        "residual size"};

Json end_json(double end) {
  return std::isfinite(end) ? Json(end) : Json();
}

Json interval_json(const std::optional<Interval>& interval) {
  return interval ? Json::array({interval->low, interval->high}) : Json();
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

Interval read_interval(const JsonValue& low, const JsonValue& high) {
  Interval interval;
  if (!low.is_null()) interval.low = low.number();
  if (!high.is_null()) interval.high = high.number();
  low.check(interval.low <= interval.high, "nothing lies from {} to {}. Put the low end first.",
            interval.low, interval.high);
  return interval;
}

Tester read_tester(const JsonValue& value) {
  value.allow_only({"length", "phases", "weights"});
  Tester tester{value["length"].count<u32>(limits::kHorizon)};
  for (const JsonValue& phase : value["phases"].items(1, Tester::kMostPhases, "phases")) {
    phase.allow_only({"until", "seed", "redraw", "random"});
    tester.phases.push_back({phase["until"].count<u32>(), phase["seed"].count<u32>(),
                             static_cast<float>(phase["redraw"].probability()),
                             static_cast<float>(phase["random"].probability())});
  }
  for (const JsonValue& weight : value["weights"].items()) {
    // The largest float's shortest digits lie just past it.
    constexpr double kLargest = std::numeric_limits<float>::max();
    if (std::abs(weight.number()) > kLargest * (1 + 1e-7))
      weight.fail("the weight {} is too large for 32 bits.", weight.number());
    tester.weights.push_back(static_cast<float>(std::clamp(weight.number(), -kLargest, kLargest)));
  }
  return tester;
}

/// Only what a replay needs: the rule and its texts.
TransitionFinding read_finding(const JsonValue& value) {
  value.check(value.format() == kFindingFormat, "this is a {:.40} file, not a finding.",
              value.format());
  value.allow_only({"format",     "version",     "field",         "measure",         "event",
                    "event_text", "where",       "where_text",    "favours_first",   "confirmed",
                    "p_value",    "fresh_pairs", "reached",       "matched",         "means",
                    "deviations", "size",        "size_interval", "spread_interval", "examples",
                    "testers",    "by_reference"});
  const std::vector<JsonValue> event = value["event"].items(2, 2, "ends of the event");
  TransitionRule rule{
      .field = value["field"].name(),
      .measure = static_cast<Measure>(value["measure"].choice(kMeasureNames, "a measure")),
      .event = read_interval(event[0], event[1]),
      .favours_first = value["favours_first"].flag(),
      .by_reference = value.is_set("by_reference")};
  for (const JsonValue& item : value["where"].items(0, limits::kConditions, "conditions")) {
    item.allow_only({"quantity", "low", "high"});
    rule.where.push_back({item["quantity"].name(), read_interval(item["low"], item["high"])});
  }
  for (const JsonValue& item : value["testers"].items(0, limits::kTesters, "testers"))
    rule.testers.push_back(read_tester(item));
  TransitionFinding finding;
  finding.rule = std::move(rule);
  finding.where_text = value["where_text"].name();
  finding.event_text = value["event_text"].name();
  return finding;
}

std::vector<Step> witness_in(const JsonValue& root) {
  const JsonValue witness = root.find("witness").value_or(root);
  if (witness.is_null()) {
    const auto verdict = root.find("verdict");
    witness.fail("this result has no witness. {}",
                 verdict && verdict->name() == "different"
                     ? "Run 'compare' again, with a larger budget."
                     : "Give one whose verdict is 'different'.");
  }
  const auto name_or_empty = [](const JsonValue& part) {
    return part.is_null() ? "" : part.name();
  };
  std::vector<Step> trace;
  const std::vector<JsonValue> steps = witness["trace"].items();
  for (const JsonValue& step : steps) {
    if (&step == &steps.back() && step["observation"].is_null())
      step.fail("the last step of a witness needs an observation.");
    trace.push_back({name_or_empty(step["action"]), name_or_empty(step["observation"])});
  }
  return trace;
}

/// A witness has no "format".
std::optional<JsonValue> finding_in(const JsonValue& root) {
  const std::optional<JsonValue> finding = root.find("finding");
  if (finding) return finding->is_null() ? std::nullopt : finding;
  return root.find("format") && !root.find("witness") ? std::optional(root) : std::nullopt;
}

}  // namespace

Json number_json(double number) {
  return std::isfinite(number) ? Json(number)
                               : Json(std::isnan(number) ? "nan" : fmt::to_string(number));
}

Json example_value_json(const ExampleTransition::Value& value) {
  if (!value.name.empty()) return value.name;
  Json numbers;
  for (const double number : value.numbers) numbers.push_back(number_json(number));
  return numbers;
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
  return {{"format", kFindingFormat},
          {"version", 1},
          {"field", rule.field},
          {"measure", kMeasureNames[static_cast<std::size_t>(rule.measure)]},
          {"event", Json::array({end_json(rule.event.low), end_json(rule.event.high)})},
          {"event_text", finding.event_text},
          {"where", where},
          {"where_text", finding.where_text},
          {"favours_first", rule.favours_first},
          {"by_reference", rule.by_reference},
          {"confirmed", finding.confirmed},
          {"p_value", finding.p_value},
          {"fresh_pairs", finding.fresh_pairs},
          {"reached", finding.reached},
          {"matched", finding.matched},
          {"means", finding.means},
          {"deviations", finding.deviations},
          {"size", finding.means[0] - finding.means[1]},
          {"size_interval", interval_json(finding.size_interval)},
          {"spread_interval", interval_json(finding.spread_interval)},
          {"examples",
           Json::array({examples_json(finding.examples[0]), examples_json(finding.examples[1])})},
          {"testers", testers}};
}

}  // namespace formats

TransitionRule parse_rule(std::string_view text, const std::string& name) {
  const formats::JsonDocument document(plain_text(text, name), name);
  if (const auto finding = formats::finding_in(document.root()))
    return formats::read_finding(*finding).rule;
  document.root().fail("this has no finding. Give a result whose critic found a difference.");
}

TransitionRule read_rule(const std::filesystem::path& path) {
  return parse_rule(read_file(path), path.string());
}

Replayable parse_replayable(std::string_view text, const std::string& name) {
  const formats::JsonDocument document(plain_text(text, name), name);
  using namespace formats;
  const JsonValue root = document.root();
  if (const auto first = root.find("first_difference"); first && !first->is_null())
    return read_first_difference(*first);
  const std::optional<JsonValue> finding = finding_in(root);
  if (!finding) return witness_in(root);
  if (const auto witness = root.find("witness"); witness && !witness->is_null()) {
    std::vector<Step> trace = witness_in(root);
    if (std::ranges::count(trace, "", &Step::observation) == 0) return trace;
  }
  return formats::read_finding(*finding);
}

Replayable read_replayable(const std::filesystem::path& path) {
  return parse_replayable(read_file(path), path.string());
}

}  // namespace tracegap
