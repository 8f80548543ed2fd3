#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "host/core/text.hpp"
#include "host/methods/transitions/explanation.hpp"

namespace tracegap::transitions {
namespace {

std::string number_text(float cell) {
  if (is_ordinary(cell)) return fmt::to_string(cell + 0.0F);
  return cell < -1.5F * kInfinite ? "NaN" : cell > 0 ? "infinity" : "-infinity";
}

/// An event of real numbers is an interval, and is given as a point only if all that it holds is.
std::string value_text(const Sample& sample, const Rule& rule) {
  std::set<float> values;
  for (const u32 row : sample.rows_of(rule)) {
    if (rule.event.holds(sample.table[row])) values.insert(sample.clean[row][rule.event.column]);
  }
  if (rule.event.low == rule.event.high) values = {rule.event.low};
  if (values.size() == 1) return number_text(*values.begin());
  return fmt::format("between {} and {}", number_text(rule.event.low),
                     number_text(rule.event.high));
}

/// The names of the values that lie within a bound.
template <class NameOf>
std::string names_text(const Sample& sample, const Bound& bound, NameOf name_of) {
  std::set<float> values;
  for (u32 row = 0; row < sample.table.size(); ++row) {
    if (bound.holds(sample.table[row])) values.insert(sample.table[row][bound.column]);
  }
  if (bound.low == bound.high) values = {bound.low};
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const float value : values) names.push_back(name_of(value));
  return (names.size() == 1 ? "is " : "is one of ") + list_names(names);
}

std::string condition_text(const Sample& sample, const Bound& bound,
                           const live::Recorder& recorder) {
  const Columns& columns = sample.columns();
  const auto& [name, kind] = columns.all[bound.column];
  const std::vector<std::string>& actions = recorder.layout().listed_actions;
  const bool is_action =
      bound.column == Columns::kFirstAction ||
      (bound.column == columns.previous_action && bound.column != Columns::kAbsent);
  if (is_action && !actions.empty()) {
    return name + " " + names_text(sample, bound, [&](float index) {
             return actions[static_cast<std::size_t>(index)];
           });
  }
  if (kind == Kind::kName) {
    return name + " " + names_text(sample, bound, [&](float code) {
             return recorder.name_of(code).value_or("nothing");
           });
  }
  if (bound.low == bound.high) return fmt::format("{} is {}", name, number_text(bound.low));
  if (std::isinf(bound.low)) return fmt::format("{} <= {}", name, number_text(bound.high));
  if (std::isinf(bound.high)) return fmt::format("{} >= {}", name, number_text(bound.low));
  return fmt::format("{} <= {} <= {}", number_text(bound.low), name, number_text(bound.high));
}

}  // namespace

std::string where_text(const Sample& sample, const Rule& rule, const live::Recorder& recorder) {
  if (rule.is_of_resets()) return "at reset";
  std::vector<std::string> conditions;
  conditions.reserve(rule.where.size());
  for (const Bound& bound : rule.where)
    conditions.push_back(condition_text(sample, bound, recorder));
  return conditions.empty() ? "anywhere" : fmt::format("{}", fmt::join(conditions, " and "));
}

std::string event_text(const Sample& sample, const Rule& rule, const live::Recorder& recorder) {
  const Columns& columns = sample.columns();
  const Bound& event = rule.event;
  const bool is_upper = std::isinf(event.high);
  if (rule.field == columns.ending())
    return event.low == static_cast<float>(Ending::kTerminated) ? "is terminated" : "is truncated";
  if (rule.field == columns.mask())
    return event.low == 0 ? "is absent" : "is " + recorder.mask_text(event.low);
  if (rule.measure == Measure::kResidualSize)
    return fmt::format("is {} or more from what is expected", number_text(event.low));
  if (rule.measure == Measure::kResidual) {
    const float end = is_upper ? event.low : event.high;
    const bool is_above = end == 0 ? is_upper : end > 0;
    const std::string by =
        end == 0 ? ""
                 : fmt::format("{} {} ", is_above == is_upper ? "at least" : "at most",
                               number_text(std::abs(end)));
    return fmt::format("is {}{} than expected", by, is_above ? "higher" : "lower");
  }
  const std::string_view verb = rule.measure == Measure::kChange ? "changes by" : "is";
  if (std::isinf(event.low)) return fmt::format("{} at most {}", verb, number_text(event.high));
  if (is_upper) return fmt::format("{} at least {}", verb, number_text(event.low));
  const auto name =
      columns.all[event.column].kind == Kind::kReal ? std::nullopt : recorder.name_of(event.low);
  return fmt::format("{} {}", verb, name.value_or(value_text(sample, rule)));
}

}  // namespace tracegap::transitions
