#include "host/methods/transitions/rule.hpp"

#include <fmt/format.h>

#include "host/core/checks.hpp"
#include "host/core/text.hpp"

namespace tracegap::transitions {
namespace {

/// 0.1F as 0.1, and not as 0.10000000149.
Interval interval_of(const Bound& bound) {
  const auto widened = [](float end) { return to_number(fmt::to_string(end)).value_or(end); };
  return {widened(bound.low), widened(bound.high)};
}

Bound bound_of(u32 column, const Interval& interval) {
  return {column, static_cast<float>(interval.low), static_cast<float>(interval.high)};
}

std::string misfit(const std::string& name) {
  return fmt::format(
      "the finding reads '{}', which these systems do not show in that way. Replay it on the "
      "systems, and with the options, that gave it.",
      name);
}

}  // namespace

TransitionRule by_names(const Rule& rule, const Columns& columns) {
  TransitionRule named{columns.fields[rule.field].quantity.name,
                       rule.measure,
                       interval_of(rule.event),
                       {},
                       rule.favours_first};
  for (const Bound& bound : rule.where)
    named.where.push_back({columns.all[bound.column].name, interval_of(bound)});
  return named;
}

Rule by_columns(const TransitionRule& rule, const Columns& columns) {
  const auto field = std::ranges::find(
      columns.fields, rule.field, [](const Columns::Shown& each) { return each.quantity.name; });
  require(field != columns.fields.end() && field->column(rule.measure) != Columns::kAbsent,
          misfit(rule.field));
  Rule bound{static_cast<u32>(field - columns.fields.begin()),
             rule.measure,
             bound_of(field->column(rule.measure), rule.event),
             {},
             rule.favours_first};
  for (const auto& [quantity, interval] : rule.where) {
    const auto column = std::ranges::find(columns.all, quantity, &Columns::Column::name);
    require(!quantity.empty() && column != columns.all.end(), misfit(quantity));
    bound.where.push_back(bound_of(static_cast<u32>(column - columns.all.begin()), interval));
  }
  return bound;
}

}  // namespace tracegap::transitions
