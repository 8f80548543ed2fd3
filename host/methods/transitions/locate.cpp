#include "host/methods/transitions/locate.hpp"

#include <fmt/format.h>

#include <functional>
#include <numeric>

#include "host/core/text.hpp"
#include "host/methods/transitions/boosted_trees.hpp"
#include "host/methods/transitions/events.hpp"

namespace tracegap::transitions {
namespace {

/// A scrambled sum is looked into only where the other fields have next to no blame.
constexpr double kScrambledBlame = 0.02;
/// Of the observation's fields, so many of the most blamed are looked into.
constexpr std::size_t kMostFields = 6;
/// One tree proposes an event's regions, from so many rows with the event and so many without.
constexpr Boosting kForRegions{
    .trees = 1, .depth = 4, .learning_rate = 1, .shrinkage = 3, .is_logistic = false};
constexpr std::size_t kRowsOfEachKind = 1200;
constexpr std::size_t kMostConditions = 3;
/// A rule's worth is its squared z-score, times this for each condition, and times the gap between
/// the rates to this power. So of two that are as sure, the shorter or the sharper wins.
constexpr double kPerCondition = 0.94;
constexpr double kSharpnessPower = 0.1;
/// What picking the best of many conditions adds to a squared z-score, at the least. One on the
/// step before counts as two.
constexpr double kChosenByChance = 2.5;
/// An exact value is easiest to read, and a residual's sign holds whatever smooth model is fitted.
constexpr double kPlainEventBonus = 1.15;
/// At most so many rules are checked against what their causes explain.
constexpr std::size_t kMostTried = 32;
constexpr std::size_t kTriedAtOnce = 4;
constexpr Boosting kForCauses{.trees = 12, .depth = 5, .learning_rate = 0.6, .shrinkage = 0.3};
/// Those trees leave about this share of a contrast that the causes explain, and chance seldom
/// takes a true one below the second.
constexpr double kLeftOfAFalseContrast = 0.25;
constexpr double kLeftOfATrueContrast = 0.7;
/// After a large drift the state gives the side away, and so seems to explain even a true contrast.
constexpr double kLeastWorthKept = 0.35;
/// So many go on to fresh episodes, if they have this share of the best one's worth.
constexpr std::size_t kMostRules = 3;
constexpr double kLeastShareOfBest = 0.5;
/// What a rule may lose of its worth for a rounder number.
constexpr double kRoundingLoss = 0.02;
constexpr int kMostDigits = 6;

/// How one side's rate of an event departs from the other's. Pairs are the unit, as they alone are
/// independent.
struct Contrast {
  double sum = 0;
  double squared_score = 0;
  double rate_gap = 0;
};

/// Rows with the event and rows without, at most `kRowsOfEachKind` of each, and weights that undo
/// that.
struct Balanced {
  Rows rows;
  std::vector<float> weights;
};

class Locator {
 public:
  Locator(const Sample& sample, std::size_t telling) : sample_(sample), telling_(telling) {}

  [[nodiscard]] Weighed best_region(const Rule& event) const {
    const Rows rows = sample_.rows_of(event);
    Weighed best = weighed(event, rows);
    if (event.is_of_resets()) return best;
    // A faint difference in a small region shows only among the pairs that the critics picked out.
    const Rows telling(rows.begin(), std::ranges::partition_point(rows, [&](u32 row) {
                         return sample_.pair_index(row) < telling_;
                       }));
    narrow(event, rows, rows, false, best);
    narrow(event, rows, rows, true, best);
    if (telling.size() < rows.size()) narrow(event, rows, telling, false, best);
    // Within a region, far more of its own rows are read.
    if (!best.rule.where.empty()) {
      const Rows within = sample_.rows_of(best.rule);
      narrow(Rule(best.rule), within, within, false, best);
    }
    return best;
  }

  /// A field that only follows from where an episode has got to shows a contrast too, if the sides
  /// get to different places. So take out what a model of both sides predicts from the causes.
  [[nodiscard]] double worth_beyond_causes(const Rule& rule) const {
    const Rows rows = sample_.rows_of(rule);
    if (rule.is_of_resets()) return weighed(rule, rows).worth;
    const std::vector<u32> causes = sample_.columns().causes_of(
        rule.field, std::ranges::any_of(rule.where, [&](const Bound& bound) {
          return sample_.columns().is_of_history(bound.column);
        }));
    std::vector<double> expected(sample_.table().size(), rate_in(rows, rule.event));
    std::array<Rows, 2> folds;
    for (const u32 row : rows) folds[sample_.pair_index(row) % 2].push_back(row);
    for (u32 fold = 0; fold < 2; ++fold) {
      const Balanced some = balanced(folds[1 - fold], rule.event);
      if (some.rows.size() < 2) continue;
      std::vector<float> labels;
      for (const u32 row : some.rows) labels.push_back(static_cast<float>(shows(row, rule.event)));
      const BoostedTrees trees(sample_.table().select(some.rows, causes), labels, kForCauses,
                               some.weights);
      const std::vector<float> logits = trees.predict(sample_.table().select(folds[fold], causes));
      for (std::size_t i = 0; i < logits.size(); ++i)
        expected[folds[fold][i]] = 1 / (1 + std::exp(-logits[i]));
    }
    const Contrast left = contrast(rows, rule.event, [&](u32 row) { return expected[row]; });
    const Contrast raw = contrast(rows, rule.event);
    const double kept = std::clamp((left.sum / raw.sum - kLeftOfAFalseContrast) /
                                       (kLeftOfATrueContrast - kLeftOfAFalseContrast),
                                   kLeastWorthKept, 1.0);
    return raw.sum == 0 ? 0 : worth_of(rule, raw) * kept;
  }

  /// Drops idle conditions, and makes the numbers round.
  [[nodiscard]] Rule polished(Rule rule) const {
    const auto worth = [&](const Rule& each) {
      const Weighed tried = weighed(each, sample_.rows_of(each));
      return tried.rule.favours_first == rule.favours_first ? tried.worth : 0;
    };
    for (std::size_t i = rule.where.size(); i-- > 0 && !rule.is_of_resets();) {
      Rule shorter = rule;
      shorter.where.erase(shorter.where.begin() + static_cast<std::ptrdiff_t>(i));
      if (worth(shorter) >= worth(rule)) rule = shorter;
    }
    const double wanted = (1 - kRoundingLoss) * worth(rule);
    const auto round = [&](float& end) {
      const float exact = end;
      for (int digits = 2; digits <= kMostDigits && std::isfinite(exact); ++digits) {
        end = static_cast<float>(to_number(fmt::format("{:.{}g}", exact, digits)).value_or(exact));
        if (worth(rule) >= wanted) return;
      }
      end = exact;
    };
    const auto is_real = [&](const Bound& bound) {
      for (u32 row = 0; row < sample_.table().size(); ++row) {
        const float cell = sample_.table()[row][bound.column];
        if (cell != std::trunc(cell)) return true;
      }
      return false;
    };
    for (Bound& bound : rule.where) {
      if (!is_real(bound)) continue;
      round(bound.low);
      round(bound.high);
    }
    if (is_real(rule.event) && std::isinf(rule.event.low)) round(rule.event.high);
    if (is_real(rule.event) && std::isinf(rule.event.high)) round(rule.event.low);
    const Rows rows = sample_.rows_of(rule);
    for (Bound& bound : rule.where) {
      if (!is_real(bound) && !rows.empty()) tighten(bound, rows);
    }
    return rule;
  }

 private:
  [[nodiscard]] double sign(u32 row) const { return sample_.side(row) == 0 ? 1 : -1; }
  [[nodiscard]] double shows(u32 row, const Bound& event) const {
    return event.holds(sample_.table()[row]) ? 1 : 0;
  }

  [[nodiscard]] double rate_in(const Rows& rows, const Bound& event) const {
    double shown = 0;
    for (const u32 row : rows) shown += shows(row, event);
    return shown / std::max(static_cast<double>(rows.size()), 1.0);
  }

  [[nodiscard]] Balanced balanced(const Rows& rows, const Bound& event) const {
    Balanced some;
    for (const Rows& kind : sample_.split(rows, event)) {
      const Rows kept = thinned(kind, kRowsOfEachKind);
      some.rows.insert(some.rows.end(), kept.begin(), kept.end());
      some.weights.resize(some.rows.size(), static_cast<float>(kind.size()) /
                                                std::max(static_cast<float>(kept.size()), 1.0F));
    }
    return some;
  }

  template <class Expected>
  [[nodiscard]] Contrast contrast(const Rows& rows, const Bound& event, Expected expected) const {
    Contrast all;
    double squares = 0;
    double gap = 0;
    std::array<double, 2> reached{};
    std::array<double, 2> matched{};
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const u32 row = rows[i];
      ++reached[sample_.side(row)];
      matched[sample_.side(row)] += shows(row, event);
      gap += sign(row) * (shows(row, event) - expected(row));
      if (i + 1 < rows.size() && sample_.pair_index(rows[i + 1]) == sample_.pair_index(row))
        continue;
      all.sum += gap;
      squares += gap * gap;
      gap = 0;
    }
    if (reached[0] == 0 || reached[1] == 0 || squares == 0) return {};
    // No score may be more than that of as many events, all on one side.
    all.squared_score = std::min(all.sum * all.sum / squares, 2 * std::abs(all.sum));
    all.rate_gap = std::abs(matched[0] / reached[0] - matched[1] / reached[1]);
    return all;
  }

  [[nodiscard]] Contrast contrast(const Rows& rows, const Bound& event) const {
    return contrast(rows, event, [rate = rate_in(rows, event)](u32) { return rate; });
  }

  [[nodiscard]] double worth_of(const Rule& rule, const Contrast& found) const {
    double conditions = 0;
    for (const Bound& bound : rule.where)
      conditions += sample_.columns().is_of_history(bound.column) ? 2 : 1;
    const bool is_plain =
        std::isfinite(rule.event.low) && (std::isfinite(rule.event.high) || rule.event.low == 0);
    return std::max(found.squared_score - kChosenByChance * conditions, 0.0) *
           std::pow(found.rate_gap, kSharpnessPower) * std::pow(kPerCondition, conditions) *
           (is_plain ? kPlainEventBonus : 1);
  }

  [[nodiscard]] Weighed weighed(Rule rule, const Rows& rows) const {
    const Contrast found = contrast(rows, rule.event);
    rule.favours_first = found.sum > 0;
    const double worth = worth_of(rule, found);
    return {std::move(rule), worth};
  }

  /// Tries the regions of a tree that is fitted to `from`, which is some or all of the rule's rows.
  void narrow(const Rule& rule, const Rows& rows, const Rows& from, bool with_history,
              Weighed& best) const {
    const Balanced some = balanced(from, rule.event);
    if (some.rows.size() < 2) return;
    // In pairs that were picked for a contrast, the side without the event would lean as much as
    // the side with it.
    const double rate = from.size() == rows.size() ? rate_in(rows, rule.event) : 0;
    std::vector<float> labels;
    labels.reserve(some.rows.size());
    for (const u32 row : some.rows)
      labels.push_back(static_cast<float>(sign(row) * (shows(row, rule.event) - rate)));
    const std::vector<u32> causes = sample_.columns().causes_of(rule.field, with_history);
    const BoostedTrees tree(sample_.table().select(some.rows, causes), labels, kForRegions,
                            some.weights);
    search(tree.trees()[0], causes, rule, rows, best);
  }

  /// Tries the region of each node under this one.
  void search(const BoostedTrees::Node& node, const std::vector<u32>& causes, const Rule& rule,
              const Rows& rows, Weighed& best) const {
    if (node.children.empty()) return;
    const u32 column = causes[node.column];
    const float below = std::nextafter(node.threshold, -Bound::kNone);
    const std::array parts = sample_.split(rows, {column, -Bound::kNone, below});
    for (std::size_t child = 0; child < 2; ++child) {
      Rule narrower = rule;
      auto bound = std::ranges::find(narrower.where, column, &Bound::column);
      if (bound == narrower.where.end()) bound = narrower.where.insert(bound, {column});
      if (narrower.where.size() > kMostConditions) return;
      if (parts[child].empty()) continue;
      (child == 0 ? bound->high : bound->low) = child == 0 ? below : node.threshold;
      if (Weighed tried = weighed(narrower, parts[child]); tried.worth > best.worth)
        best = std::move(tried);
      search(node.children[child], causes, narrower, parts[child], best);
    }
  }

  /// To the whole numbers that occur, on each side that is bounded or that leaves only one.
  void tighten(Bound& bound, const Rows& rows) const {
    const auto cell = [&](u32 row) { return sample_.table()[row][bound.column]; };
    const auto [least, most] = std::ranges::minmax(rows, {}, cell);
    const bool is_one = cell(least) == cell(most);
    if (is_one || std::isfinite(bound.low)) bound.low = cell(least);
    if (is_one || std::isfinite(bound.high)) bound.high = cell(most);
  }

  const Sample& sample_;
  std::size_t telling_;
};

std::vector<Rule> events_to_try(const Sample& sample, std::span<const double> blame) {
  const Columns& columns = sample.columns();
  std::vector<u32> fields(columns.observed());
  std::iota(fields.begin(), fields.end(), 0);
  std::ranges::stable_sort(fields, std::greater(), [&](u32 field) {
    return blame[field] * (columns.fields[field].quantity.is_scrambled ? kScrambledBlame : 1);
  });
  fields.resize(std::min(fields.size(), kMostFields));
  fields.insert(fields.end(), {columns.reward(), columns.ending(), columns.mask()});
  std::vector<Rule> events;
  for (const u32 field : fields) {
    for (const bool at_reset : {false, true})
      std::ranges::move(candidate_events(sample, field, at_reset), std::back_inserter(events));
  }
  return events;
}

}  // namespace

std::vector<Weighed> locate(const Sample& sample, std::size_t telling,
                            std::span<const double> blame, const kernels::Workers& workers) {
  const Locator locator(sample, telling);
  const std::vector<Rule> events = events_to_try(sample, blame);
  std::vector<Weighed> found(events.size());
  workers.for_ranges(events.size(), 1, [&](std::size_t i, std::size_t, std::size_t) {
    found[i] = locator.best_region(events[i]);
  });
  std::ranges::stable_sort(found, std::greater(), &Weighed::worth);

  // The causes can only lower a rule's worth, so the list is gone down only while that could
  // matter.
  std::size_t tried = 0;
  for (double best = 0; tried < std::min(found.size(), kMostTried) &&
                        found[tried].worth > kLeastShareOfBest * best;) {
    const std::span batch =
        std::span(found).subspan(tried, std::min(kTriedAtOnce, found.size() - tried));
    workers.for_ranges(batch.size(), 1, [&](std::size_t i, std::size_t, std::size_t) {
      batch[i].worth = locator.worth_beyond_causes(batch[i].rule);
    });
    best = std::max(best, std::ranges::max(batch, {}, &Weighed::worth).worth);
    tried += batch.size();
  }
  found.resize(tried);
  std::ranges::stable_sort(found, std::greater(), &Weighed::worth);

  std::vector<Weighed> rules;
  for (const auto& [rule, worth] : found) {
    if (rules.size() < kMostRules && worth > kLeastShareOfBest * found[0].worth)
      rules.push_back({locator.polished(rule), worth});
  }
  return rules;
}

}  // namespace tracegap::transitions
