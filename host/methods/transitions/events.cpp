#include "host/methods/transitions/events.hpp"

#include <functional>
#include <map>
#include <optional>

namespace tracegap::transitions {
namespace {

using SideCounts = std::array<double, 2>;

/// A real number is a value of its own once it has come so many times.
constexpr double kLeastRepeats = 3;
constexpr std::size_t kMostLopsided = 3;
constexpr std::size_t kCommonest = 5;
/// Whole numbers with more values than these are also cut at a threshold.
constexpr std::size_t kFewValues = 4;
/// A contrast is beyond the tolerance if this share of it survives. That takes a drift of about 1.3
/// tolerances, so chance seldom lifts one of less than 1 over it.
constexpr double kSurvivingShare = 0.25;

/// Pearson's, for a part of the rows against the rest.
double chi_squared(const SideCounts& part, const SideCounts& all) {
  const double inside = part[0] + part[1];
  const double total = all[0] + all[1];
  const double cross = part[0] * all[1] - part[1] * all[0];
  return cross == 0 ? 0 : total * cross * cross / (inside * (total - inside) * all[0] * all[1]);
}

class EventFinder {
 public:
  EventFinder(const Sample& sample, u32 field, bool at_reset)
      : sample_(sample), field_(sample.columns().fields[field]), base_{field, Measure::kValue, {}} {
    if (at_reset) base_.where = {{Columns::kStep, 0, 0}};
    rows_ = sample.rows_of(base_);
    for (const u32 row : rows_) ++totals_[sample.side(row)];
  }

  std::vector<Rule> find() && {
    const Kind kind = field_.quantity.kind;
    const bool at_reset = base_.is_of_resets();
    const bool is_modelled = field_.residual != Columns::kAbsent && !at_reset;
    const std::size_t values = add_values(Measure::kValue, is_modelled ? 2 : kCommonest);
    if (values < 2) return {};
    if (!is_modelled && kind != Kind::kName && values > (kind == Kind::kReal ? 1 : kFewValues))
      add_threshold(Measure::kValue);
    if (!is_modelled && field_.change != Columns::kAbsent && !at_reset &&
        add_values(Measure::kChange, kCommonest) > kFewValues) {
      add_threshold(Measure::kChange);
    }
    if (is_modelled) {
      add(Measure::kResidual, 0, Bound::kNone);
      add_threshold(Measure::kResidual, -Bound::kNone, 0);
      add_threshold(Measure::kResidual, 0, Bound::kNone);
      add_threshold(Measure::kResidualSize);
    }
    return std::move(found_);
  }

 private:
  void add(Measure measure, float low, float high) {
    Rule& rule = found_.emplace_back(base_);
    rule.measure = measure;
    rule.event = {field_.column(measure), low, high};
  }

  /// Returns how many different values there are.
  std::size_t add_values(Measure measure, std::size_t commonest) {
    const u32 column = field_.column(measure);
    std::map<float, SideCounts> counts;
    for (const u32 row : rows_) ++counts[sample_.clean()[row][column]][sample_.side(row)];
    if (counts.size() < 2) return counts.size();
    std::vector<std::pair<float, SideCounts>> values;
    for (const auto& [value, count] : counts) {
      if (count[0] + count[1] >= kLeastRepeats) values.emplace_back(value, count);
    }
    const auto bring_forward = [&](std::size_t from, std::size_t wanted, auto worth) {
      const std::span rest = std::span(values).subspan(from);
      std::ranges::stable_sort(rest, std::greater(),
                               [&](const auto& each) { return worth(each.second); });
      return from + std::min(wanted, rest.size());
    };
    std::size_t kept = bring_forward(
        0, kMostLopsided, [&](const SideCounts& count) { return chi_squared(count, totals_); });
    kept =
        bring_forward(kept, commonest, [](const SideCounts& count) { return count[0] + count[1]; });

    // A wall or a stop gives exactly 0, which values that only follow from it may outnumber.
    const auto zero = std::ranges::find(values, 0.0F, [](const auto& each) { return each.first; });
    if (zero != values.end() && zero >= values.begin() + static_cast<std::ptrdiff_t>(kept))
      std::swap(*zero, values[kept++]);

    const Features::Scale& scale = sample_.features().scale(field_.value);
    const double usual = std::abs(scale.centre) + (scale.per_unit > 0 ? 3 / scale.per_unit : 0);
    for (const auto& [value, count] : std::span(values).first(kept)) {
      // An episode that goes on is no event to speak of.
      if (base_.field == sample_.columns().ending() && value == 0) continue;
      const double size =
          std::max<double>(std::abs(value), field_.before == Columns::kAbsent ? 0 : usual);
      const auto reach =
          static_cast<float>(Features::kMostNoise * sample_.features().noise(base_.field, size));
      add(measure, value - reach, value + reach);
    }
    return counts.size();
  }

  /// The event is the smaller of the two tails.
  void add_threshold(Measure measure, float least = -Bound::kNone, float most = Bound::kNone) {
    const u32 column = field_.column(measure);
    std::vector<std::pair<float, u32>> cells;
    cells.reserve(rows_.size());
    for (const u32 row : rows_) cells.emplace_back(sample_.table()[row][column], sample_.side(row));
    std::ranges::sort(cells);
    SideCounts below{};
    double best = 0;
    std::optional<std::size_t> cut;
    for (std::size_t i = 1; i < cells.size(); ++i) {
      ++below[cells[i - 1].second];
      if (cells[i].first == cells[i - 1].first || cells[i].first < least ||
          cells[i - 1].first > most)
        continue;
      if (const double score = chi_squared(below, totals_); score > best) {
        best = score;
        cut = i;
      }
    }
    if (!cut) return;
    const float under = cells[*cut - 1].first;
    const float over = cells[*cut].first;
    const bool is_whole = under == std::trunc(under) && over == std::trunc(over);
    const float middle = under / 2 + over / 2;
    if (2 * *cut < cells.size() && measure != Measure::kResidualSize) {
      add(measure, -Bound::kNone, is_whole ? under : middle);
    } else {
      add(measure, is_whole ? over : middle, Bound::kNone);
    }
  }

  const Sample& sample_;
  const Columns::Shown& field_;
  Rule base_;
  Rows rows_;
  SideCounts totals_{};
  std::vector<Rule> found_;
};

}  // namespace

std::vector<Rule> candidate_events(const Sample& sample, u32 field, bool at_reset) {
  return EventFinder(sample, field, at_reset).find();
}

bool is_within_tolerance(const Sample& sample, const Rule& rule) {
  const Columns::Shown& field = sample.columns().fields[rule.field];
  if (field.quantity.kind != Kind::kReal) return false;
  const Rows rows = sample.rows_of(rule);
  const u32 favoured = rule.favoured_side();
  // The event's bounds are widened by so many tolerances, and for the favoured side by one less.
  const auto contrast = [&](const Table& table, double widening, double handicap) {
    SideCounts reached{};
    SideCounts matched{};
    for (const u32 row : rows) {
      const u32 side = sample.side(row);
      const float* clean = sample.clean()[row];
      const float before = field.before == Columns::kAbsent ? 0 : std::abs(clean[field.before]);
      const double slack =
          (widening - (side == favoured ? handicap : 0)) *
          sample.features().tolerance(rule.field, std::max(std::abs(clean[field.value]), before));
      const float cell = table[row][rule.event.column];
      ++reached[side];
      if (cell >= rule.event.low - slack && cell <= rule.event.high + slack) ++matched[side];
    }
    return matched[favoured] / std::max(reached[favoured], 1.0) -
           matched[1 - favoured] / std::max(reached[1 - favoured], 1.0);
  };
  // The noise may have put the threshold anywhere near the two sides' values.
  const double blur = sample.features().noise(rule.field, 1) /
                      std::max(sample.features().tolerance(rule.field, 1), 1e-300);
  const double wanted = kSurvivingShare * contrast(sample.table(), 0, 0);
  return std::ranges::none_of(
      std::array{-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0},
      [&](double widening) { return contrast(sample.clean(), widening * blur, 1) > wanted; });
}

}  // namespace tracegap::transitions
