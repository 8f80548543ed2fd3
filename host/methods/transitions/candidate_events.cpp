#include <map>

#include "host/methods/transitions/locate.hpp"

namespace tracegap::transitions {
namespace {

using SideCounts = std::array<double, 2>;
/// For each value in a column, how often each side has it.
using Histogram = std::vector<std::pair<float, SideCounts>>;

/// A real number is a value of its own once it has come so many times.
constexpr double kLeastRepeats = 3;
/// So many values are tried as events. If there are more, a threshold is tried too.
constexpr std::size_t kMostValues = 5;

/// Pearson's, for a part of the rows against the rest.
double chi_squared(const SideCounts& part, const SideCounts& all) {
  const double inside = part[0] + part[1];
  const double total = all[0] + all[1];
  const double cross = part[0] * all[1] - part[1] * all[0];
  return cross == 0 ? 0 : total * cross * cross / (inside * (total - inside) * all[0] * all[1]);
}

/// The smaller tail, at the cut that tells the sides apart best.
std::optional<Bound> best_tail(const Histogram& histogram, const SideCounts& totals, u32 column,
                               bool must_be_upper) {
  std::optional<Bound> tail;
  SideCounts below{};
  double best = 0;
  for (std::size_t i = 1; i < histogram.size(); ++i) {
    const auto& [under, counts] = histogram[i - 1];
    below = {below[0] + counts[0], below[1] + counts[1]};
    const double score = chi_squared(below, totals);
    if (score <= best) continue;
    best = score;
    const float over = histogram[i].first;
    const bool are_whole = under == std::trunc(under) && over == std::trunc(over);
    const float middle = under / 2 + over / 2;
    tail = must_be_upper || 2 * (below[0] + below[1]) >= totals[0] + totals[1]
               ? Bound{column, are_whole ? over : middle}
               : Bound{column, -Bound::kNone, are_whole ? under : middle};
  }
  return tail;
}

}  // namespace

std::vector<Rule> candidate_events(const Sample& sample, u32 field, bool at_reset) {
  const Columns::Outcome& shown = sample.columns().fields[field];
  Rule everywhere{field, Measure::kValue, {}};
  if (at_reset) everywhere.where = {{Columns::kStep, 0, 0}};
  const RowList rows = sample.rows_of(everywhere);
  SideCounts totals{};
  for (const u32 row : rows) ++totals[sample.side(row)];
  const auto histogram_of = [&](const CellTable& table, Measure measure) {
    std::map<float, SideCounts> counts;
    for (const u32 row : rows) ++counts[table[row][shown.column(measure)]][sample.side(row)];
    return Histogram(counts.begin(), counts.end());
  };
  std::vector<Rule> events;
  const auto add_tail = [&](Measure measure) {
    if (const auto tail = best_tail(histogram_of(sample.table, measure), totals,
                                    shown.column(measure), measure == Measure::kResidualSize))
      events.push_back({field, measure, *tail, everywhere.where});
  };
  const bool is_modelled = shown.residual != Columns::kAbsent && !at_reset;
  const Features::Scale& scale = sample.features.scale(shown.value);
  const double usual = std::abs(scale.centre) + (scale.per_unit > 0 ? 3 / scale.per_unit : 0);
  for (const Measure measure : {Measure::kValue, Measure::kChange}) {
    const u32 column = shown.column(measure);
    if (measure == Measure::kChange && (is_modelled || at_reset || column == Columns::kAbsent))
      break;
    Histogram values = histogram_of(sample.clean, measure);
    if (values.size() < 2) break;
    const bool has_many = values.size() >= kMostValues || shown.quantity.kind == Kind::kReal;
    std::erase_if(values, [&](const auto& each) {
      // An episode that goes on is no event to speak of.
      return each.second[0] + each.second[1] < kLeastRepeats ||
             (field == sample.columns().ending() && each.first == 0);
    });
    std::ranges::stable_sort(values, std::greater(),
                             [&](const auto& each) { return chi_squared(each.second, totals); });
    values.resize(std::min(values.size(), kMostValues));
    for (const auto& [value, counts] : values) {
      const double size =
          std::max<double>(std::abs(value), shown.before == Columns::kAbsent ? 0 : usual);
      const auto reach =
          static_cast<float>(Features::kMostNoise * sample.features.noise(field, size));
      events.push_back({field, measure, {column, value - reach, value + reach}, everywhere.where});
    }
    if (has_many && !is_modelled && shown.quantity.kind != Kind::kName) add_tail(measure);
  }
  if (!is_modelled) return events;
  events.push_back({field, Measure::kResidual, {shown.residual, 0}});
  add_tail(Measure::kResidual);
  add_tail(Measure::kResidualSize);
  return events;
}

}  // namespace tracegap::transitions
