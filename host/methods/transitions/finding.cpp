// Puts a rule into figures and examples.
#include "host/methods/transitions/effect_size.hpp"
#include "host/methods/transitions/explanation.hpp"
#include "host/methods/transitions/statistics.hpp"

namespace tracegap::transitions {
namespace {

constexpr std::size_t kMostTesters = 12;
constexpr std::size_t kExamples = 3;
/// Examples are the closest of so many transitions with the event and so many without.
constexpr std::size_t kExampleCandidates = 200;
constexpr std::size_t kExamplePartners = 3000;
/// A squared distance, in deviations.
constexpr double kAsGoodAsEqual = 1e-3;
/// A plot has so many points of each side from each of: the event, the rest of the region,
/// elsewhere.
constexpr std::size_t kPointsOfAKind = 150;

RowList on_side(const Sample& sample, RowList rows, u32 side) {
  std::erase_if(rows, [&](u32 row) { return sample.side(row) != side; });
  return rows;
}

double as_number(float cell) {
  return is_ordinary(cell)     ? cell
         : cell == kNotANumber ? std::numeric_limits<double>::quiet_NaN()
                               : cell * std::numeric_limits<double>::infinity();
}

ExampleTransition example_at(const Sample& sample, u32 row, const Rule& rule,
                             const live::Recorder& recorder) {
  const RowLayout& layout = recorder.layout();
  const TransitionView& transition = sample.transitions[row];
  const auto observation_in = [&](const double* from) -> ExampleTransition::Value {
    if (const live::Observation* symbol = recorder.symbol_of(from[RowLayout::kIdentity]))
      return {symbol->symbol};
    return {"", {from + layout.first_quantity(), from + layout.width()}};
  };
  ExampleTransition example{.step = transition.step(),
                            .next = observation_in(transition.after),
                            .reward = transition.after[RowLayout::kReward],
                            .ending = transition.ending(),
                            .measured = as_number(sample.clean[row][rule.event.column])};
  if (example.step == 0) return example;
  if (example.step > 1 || recorder.shows_resets())
    example.observation = observation_in(transition.before);
  const double* action = transition.after + RowLayout::kAction;
  if (layout.action_ranges.empty()) {
    example.action.name = layout.listed_actions[static_cast<std::size_t>(*action)];
  } else {
    example.action.numbers.assign(action, action + layout.action_width());
  }
  return example;
}

/// Pairs of rows, the favoured side's first, that differ in the event and in little else.
std::vector<std::array<u32, 2>> closest_rows(const Sample& sample, const Rule& rule,
                                             const std::array<RowList, 2>& by_event) {
  const Columns& columns = sample.columns();
  std::vector<u32> compared(sample.features.layout().action_width());
  std::iota(compared.begin(), compared.end(), Columns::kFirstAction);
  for (u32 i = 0; i < columns.observed(); ++i) compared.push_back(columns.fields[i].before);
  for (const Bound& bound : rule.where) compared.push_back(bound.column);
  const auto distance = [&](u32 one, u32 other) {
    double sum = 0;
    for (const u32 column : compared) {
      const float gap = sample.clean[one][column] - sample.clean[other][column];
      const float apart = std::min(std::abs(gap) * sample.features.scale(column).per_unit, 3.0F);
      sum += apart * apart;
    }
    return sum;
  };
  const RowList partners =
      thinned(on_side(sample, by_event[1], 1 - rule.favoured_side()), kExamplePartners);
  std::vector<std::pair<double, std::array<u32, 2>>> found;
  for (const u32 row :
       thinned(on_side(sample, by_event[0], rule.favoured_side()), kExampleCandidates)) {
    if (partners.empty()) break;
    // The wider the gap in the field, the further apart they may otherwise be.
    const auto remoteness = [&](u32 other) {
      const double gap = static_cast<double>(sample.clean[row][rule.event.column]) -
                         sample.clean[other][rule.event.column];
      const bool has_sizes = columns.all[rule.event.column].kind == Kind::kReal;
      return (distance(row, other) + kAsGoodAsEqual) / (has_sizes ? gap * gap + kLeastSpread : 1);
    };
    const u32 partner = std::ranges::min(partners, {}, remoteness);
    found.push_back({remoteness(partner), {row, partner}});
  }
  std::ranges::sort(found);
  std::vector<std::array<u32, 2>> closest;
  for (const auto& [apart, rows] : found) {
    const bool is_new = std::ranges::none_of(
        closest, [&](const auto& kept) { return distance(kept[0], rows[0]) == 0; });
    if (is_new && closest.size() < kExamples) closest.push_back(rows);
  }
  return closest;
}

/// A condition's, or else the field's own value before the step, if that is real.
u32 column_to_plot(const Columns& columns, const Rule& rule) {
  if (rule.is_of_resets())
    return columns.fields[rule.field == 0 && columns.observed() > 1 ? 1 : 0].value;
  for (const Bound& bound : rule.where) {
    if (columns.all[bound.column].kind == Kind::kReal || bound.column == Columns::kStep)
      return bound.column;
  }
  if (!rule.where.empty()) return rule.where[0].column;
  const Columns::Outcome& own = columns.fields[rule.field < columns.observed() ? rule.field : 0];
  return own.quantity.kind == Kind::kReal ? own.before : Columns::kStep;
}

void add_plot(const Sample& sample, const Rule& rule, const std::array<RowList, 2>& by_event,
              TransitionFinding& finding) {
  Rule everywhere = rule;
  if (!rule.is_of_resets()) everywhere.where.clear();
  RowList elsewhere = sample.rows_of(everywhere);
  const u32 across = column_to_plot(sample.columns(), rule);
  std::erase_if(elsewhere, [&](u32 row) { return rule.applies(sample.table[row]); });
  finding.plotted_against = sample.columns().all[across].name;
  for (u32 side = 0; side < 2; ++side) {
    for (const RowList& kind : {by_event[0], by_event[1], elsewhere}) {
      for (const u32 row : thinned(on_side(sample, kind, side), kPointsOfAKind)) {
        const float* cells = sample.clean[row];
        finding.points[side].push_back({cells[across], cells[rule.event.column]});
      }
    }
  }
}

void add_sizes(const Sample& sample, const Rule& rule, RowList rows, const Features& of_first,
               TransitionFinding& finding) {
  const Columns& columns = sample.columns();
  const Columns::Outcome& field = columns.fields[rule.field];
  const u32 column = rule.measure == Measure::kResidualSize ? field.residual : rule.event.column;
  const CellTable measured = of_first.describe(sample.transitions, std::nullopt);
  std::erase_if(rows, [&](u32 row) { return !is_ordinary(measured[row][column]); });
  std::array<Spread, 2> spreads;
  std::vector<double> values;
  for (const u32 row : rows)
    spreads[sample.side(row)].add(values.emplace_back(measured[row][column]));
  finding.means = {spreads[0].mean(), spreads[1].mean()};
  finding.deviations = {spreads[0].deviation(), spreads[1].deviation()};

  // The model's own errors depend on the state, and the two sides may get to different ones.
  std::vector<u32> controls;
  if (column == field.residual) {
    controls = columns.causes_of(0, false);
    std::erase(controls, Columns::kStep);
  }
  finding.size_interval = gap_between_sides(sample, rows, values, controls);
  if (const auto& gap = finding.size_interval)
    finding.means[1] = finding.means[0] - std::midpoint(gap->low, gap->high);
  // The gap between two variances, over the sum of the deviations, is the gap between those.
  for (std::size_t i = 0; i < rows.size(); ++i) {
    values[i] = std::pow(values[i] - spreads[sample.side(rows[i])].mean(), 2) /
                (finding.deviations[0] + finding.deviations[1] + kLeastSpread);
  }
  finding.spread_interval = gap_between_sides(sample, rows, values, {});
}

/// All of a finding but how it fared on fresh episodes. Its sizes are measured with `of_first`.
TransitionFinding describe_rule(const Sample& sample, const Rule& rule, const Features& of_first,
                                const live::Recorder& recorder) {
  const RowList rows = sample.rows_of(rule);
  const std::array<RowList, 2> by_event = sample.split(rows, rule.event);
  TransitionFinding finding{by_names(rule, sample.columns()), where_text(sample, rule, recorder),
                            event_text(sample, rule, recorder)};
  finding.rule.testers = testers_for(sample, rule);
  finding.rule.by_reference =
      sample.features.is_by_reference() &&
      (rule.measure == Measure::kResidual || rule.measure == Measure::kResidualSize);
  for (const u32 row : rows) ++finding.reached[sample.side(row)];
  for (const u32 row : by_event[0]) ++finding.matched[sample.side(row)];
  add_sizes(sample, rule, rows, of_first, finding);
  for (const std::array<u32, 2>& both : closest_rows(sample, rule, by_event)) {
    for (const u32 row : both)
      finding.examples[sample.side(row)].push_back(example_at(sample, row, rule, recorder));
  }
  add_plot(sample, rule, by_event, finding);
  return finding;
}

}  // namespace

std::vector<Tester> testers_for(const Sample& sample, const Rule& rule) {
  RowList rows;
  for (const u32 row :
       on_side(sample, sample.split(sample.rows_of(rule), rule.event)[0], rule.favoured_side())) {
    if (!sample.pair(row).tester) continue;
    // Each pair once, by its last event.
    if (!rows.empty() && sample.pair_index(rows.back()) == sample.pair_index(row)) rows.pop_back();
    rows.push_back(row);
  }
  const bool is_timed = std::ranges::any_of(rule.where, [](const Bound& bound) {
    return bound.column == Columns::kStep && std::isfinite(bound.high);
  });
  std::vector<Tester> testers;
  for (const u32 row : thinned(rows, kMostTesters)) {
    Tester& tester = testers.emplace_back(*sample.pair(row).tester);
    const u32 step = sample.transitions[row].step();
    tester.length = std::min(tester.length, std::max(is_timed ? step : step + step / 2 + 4, 1U));
  }
  return testers;
}

TransitionFinding Explanation::finding(const live::Recorder& recorder, u64 seed) const {
  // A model of both systems wavers between the two, which tells them apart but not by how much. The
  // first fit starts from that model's weights, and the second is free of them.
  const Features of_first = sample.features.fitted_to(sample.pairs, 1).fitted_to(sample.pairs, 1);
  TransitionFinding found = describe_rule(sample, check.rule, of_first, recorder);
  // The search chose the rule for its contrast, so only fresh pairs give its true size.
  found.size_interval = found.spread_interval = std::nullopt;
  if (is_confirmed()) {
    TransitionFinding fresh =
        describe_rule(Sample(sample.features, check.kept, seed), check.rule, of_first, recorder);
    if (fresh.examples[0].empty()) fresh.examples = std::move(found.examples);
    if (fresh.rule.testers.empty()) fresh.rule.testers = std::move(found.rule.testers);
    found = std::move(fresh);
    found.confirmed = true;
    found.reached = check.reached;
    found.matched = check.matched;
  }
  found.p_value = p_value();
  found.fresh_pairs = check.pairs;
  return found;
}

}  // namespace tracegap::transitions
