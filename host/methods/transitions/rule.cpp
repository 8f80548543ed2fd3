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

RowList Sample::rows_of(const Rule& rule) const {
  RowList rows = indices_below(table.size());
  std::erase_if(rows, [&](u32 row) { return !rule.applies(table[row]); });
  return rows;
}

std::array<RowList, 2> Sample::split(const RowList& rows, const Bound& bound) const {
  std::array<RowList, 2> parts;
  for (const u32 row : rows) parts[bound.holds(table[row]) ? 0 : 1].push_back(row);
  return parts;
}

// The pooled rate and the scale take in the pair at hand. That is sound, as neither would change if
// its episodes were swapped.
void RuleCheck::read(const PairTable& table) {
  // A gap of the usual size is scored as this, which is nearly a full win.
  constexpr double kUsualGap = 5;
  for (std::size_t pair = 0; pair < table.pairs.size(); ++pair, ++pairs) {
    const std::array before = reached;
    // The first episode's counts less the second's.
    double reached_gap = 0;
    double matched_gap = 0;
    for (u32 row = table.begin(pair, 0); row < table.end(pair, 1); ++row) {
      if (!rule.applies(table.table[row])) continue;
      ++reached[table.side(row)];
      reached_gap += table.sign(row);
      if (!rule.event.holds(table.table[row])) continue;
      ++matched[table.side(row)];
      matched_gap += table.sign(row);
    }
    if (reached == before) continue;
    for (const u32 side : {0, 1}) episodes[side] += reached[side] > before[side] ? 1 : 0;
    if (room_ > 0) kept.push_back(table.pairs[pair]);
    room_ -= std::min(room_, table.pairs[pair]->transitions());

    const double rate =
        static_cast<double>(matched[0] + matched[1]) / static_cast<double>(reached[0] + reached[1]);
    const double gap = (rule.favours_first ? 1 : -1) * (matched_gap - rate * reached_gap);
    if (gap == 0) continue;
    squares_ += gap * gap;
    fourths_ += gap * gap * gap * gap;
    // This scale follows the large gaps, so the small ones between rare events risk little.
    bets_.settle(kUsualGap * gap / std::sqrt(fourths_ / squares_));
    portfolio_.settle(std::array{bets_.log_wealth()});
  }
}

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
      columns.fields, rule.field, [](const Columns::Outcome& each) { return each.quantity.name; });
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
