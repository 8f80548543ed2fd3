#include "host/methods/transitions/locate.hpp"

#include <fmt/format.h>

#include <functional>

#include "host/core/heuristic.hpp"
#include "host/core/text.hpp"
#include "host/methods/transitions/boosted_trees.hpp"

namespace tracegap::transitions {
namespace {

Heuristic ranking_fields{"placing", "importance"};
Heuristic second_tree{"placing", "second-tree"};
Heuristic adjusting{"placing", "adjusting-for-causes"};

/// A scrambled sum is looked into only where the other fields have next to no importance.
constexpr double kScrambledWeight = 0.02;
/// Of the observation's fields, so many of the most important are looked into.
constexpr std::size_t kMostFields = 6;
/// One tree proposes an event's regions, from so many rows with the event and so many without.
constexpr Boosting kForRegions{
    .trees = 1, .depth = 4, .learning_rate = 1, .shrinkage = 3, .is_logistic = false};
constexpr std::size_t kRowsOfEachKind = 1200;
constexpr std::size_t kMostConditions = 3;
/// A rule's merit is its squared z-score, times this for each condition, and times the gap between
/// the rates to this power, and its balance. So of two as sure, the shorter or the sharper wins.
constexpr double kPerCondition = 0.94;
constexpr double kSharpnessPower = 0.1;
/// What picking the best of many conditions adds to a squared z-score, at the least. One on the
/// step before counts as two.
constexpr double kChosenByChance = 2.5;
/// An exact value is easiest to read, and a residual's sign holds whatever smooth model is fitted.
constexpr double kPlainEventBonus = 1.15;
/// At most so many rules are checked against what their causes explain.
constexpr std::size_t kMostTried = 32;
constexpr Boosting kForCauses{.trees = 12, .depth = 5, .learning_rate = 0.6, .shrinkage = 0.3};
/// Those trees leave about this share of a contrast that the causes explain, and chance seldom
/// takes a true one below the second.
constexpr double kLeftOfAFalseContrast = 0.25;
constexpr double kLeftOfATrueContrast = 0.7;
/// After a large drift the state gives the side away, and so seems to explain even a true contrast.
constexpr double kLeastMeritKept = 0.35;
/// What a rule may lose of its merit for a rounder number.
constexpr double kRoundingLoss = 0.02;
constexpr int kMostDigits = 6;
/// A contrast is beyond the tolerance if this share of it survives. That takes a drift of about 1.3
/// tolerances, so chance seldom lifts one of less than 1 over it. So is it if what survives has
/// this squared z-score, as when a rare large gap lies beside a steady small one.
constexpr double kSurvivingShare = 0.25;
constexpr double kSurvivingScore = 16;
/// A drift within the tolerance may be why the bets are won if its rule has this share of the best
/// one's merit, and this squared z-score once the noise is averaged out.
constexpr double kShareOfARival = 0.7;
constexpr double kLeastScoreOfADrift = 9;

/// How one side's rate of an event departs from the other's. Pairs are the unit, as they alone are
/// independent.
struct RateContrast {
  double sum = 0;
  double squared_score = 0;
  double rate_gap = 0;
  /// 1 if both sides have as many of the rows, and near 0 if the conditions give the side away.
  double balance = 0;
};

double rate_in(const Sample& sample, const RowList& rows, const Bound& event) {
  return static_cast<double>(sample.split(rows, event)[0].size()) /
         std::max(static_cast<double>(rows.size()), 1.0);
}

/// Rows with the event and rows without, at most so many of each, and weights that undo that.
LabelledRows balanced(const Sample& sample, const RowList& rows, const Bound& event,
                      const std::function<double(u32)>& label_of) {
  LabelledRows some;
  for (const RowList& kind : sample.split(rows, event)) {
    for (const u32 row : thinned(kind, kRowsOfEachKind)) {
      some.rows.push_back(row);
      some.labels.push_back(static_cast<float>(label_of(row)));
      some.weights.push_back(std::max(static_cast<float>(kind.size()) / kRowsOfEachKind, 1.0F));
    }
  }
  return some;
}

/// `shown` is a row's count of the event, and `expected` what either side would have given.
template <class Shown, class Expected>
RateContrast contrast(const Sample& sample, const RowList& rows, Shown shown, Expected expected) {
  RateContrast all;
  double squares = 0;
  double gap = 0;
  std::array<double, 2> reached{};
  std::array<double, 2> matched{};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const u32 row = rows[i];
    ++reached[sample.side(row)];
    matched[sample.side(row)] += shown(row);
    gap += sample.sign(row) * (shown(row) - expected(row));
    if (i + 1 < rows.size() && sample.pair_index(rows[i + 1]) == sample.pair_index(row)) continue;
    all.sum += gap;
    squares += gap * gap;
    gap = 0;
  }
  if (reached[0] == 0 || reached[1] == 0 || squares == 0) return {};
  // No score may be more than that of as many events, all on one side.
  all.squared_score = std::min(all.sum * all.sum / squares, 2 * std::abs(all.sum));
  all.rate_gap = std::abs(matched[0] / reached[0] - matched[1] / reached[1]);
  all.balance = 2 * std::sqrt(reached[0] * reached[1]) / (reached[0] + reached[1]);
  return all;
}

template <class Shown>
RateContrast contrast(const Sample& sample, const RowList& rows, Shown shown) {
  double sum = 0;
  for (const u32 row : rows) sum += shown(row);
  return contrast(sample, rows, shown, [&](u32) { return sum / static_cast<double>(rows.size()); });
}

double merit_of(const Sample& sample, const Rule& rule, const RateContrast& found) {
  double conditions = 0;
  for (const Bound& bound : rule.where)
    conditions += sample.columns().is_of_history(bound.column) ? 2 : 1;
  const bool is_plain =
      std::isfinite(rule.event.low) && (std::isfinite(rule.event.high) || rule.event.low == 0);
  return std::max(found.squared_score - kChosenByChance * conditions, 0.0) * found.balance *
         std::pow(found.rate_gap, kSharpnessPower) * std::pow(kPerCondition, conditions) *
         (is_plain ? kPlainEventBonus : 1);
}

RatedRule rated(const Sample& sample, Rule rule, const RowList& rows) {
  const RateContrast found =
      contrast(sample, rows, [&](u32 row) { return sample.shows(row, rule.event); });
  rule.favours_first = found.sum > 0;
  const double merit = merit_of(sample, rule, found);
  return {std::move(rule), merit};
}

/// Tries the region of each node under this one.
void search(const Sample& sample, const BoostedTrees& tree, u32 place, const Rule& rule,
            const RowList& rows, RatedRule& best) {
  const BoostedTrees::Node& node = tree.nodes()[place];
  if (node.is_leaf()) return;
  const u32 column = node.column;
  const float below = std::nextafter(node.threshold, -Bound::kNone);
  const std::array parts = sample.split(rows, {column, -Bound::kNone, below});
  for (u32 child = 0; child < 2; ++child) {
    Rule narrower = rule;
    auto bound = std::ranges::find(narrower.where, column, &Bound::column);
    if (bound == narrower.where.end()) bound = narrower.where.insert(bound, {column});
    if (narrower.where.size() > kMostConditions) return;
    if (parts[child].empty()) continue;
    (child == 0 ? bound->high : bound->low) = child == 0 ? below : node.threshold;
    if (RatedRule tried = rated(sample, narrower, parts[child]); tried.merit > best.merit)
      best = std::move(tried);
    search(sample, tree, node.left + child, narrower, parts[child], best);
  }
}

/// Tries the regions of a tree that is fitted to `from`, which is some or all of the rule's rows.
void narrow(const Sample& sample, const Rule& rule, const RowList& rows, const RowList& from,
            bool with_history, RatedRule& best) {
  // In pairs that were picked for a contrast, the side without the event would stand out as much
  // as the side with it.
  const double rate = from.size() == rows.size() ? rate_in(sample, rows, rule.event) : 0;
  const LabelledRows some = balanced(sample, from, rule.event, [&](u32 row) {
    return sample.sign(row) * (sample.shows(row, rule.event) - rate);
  });
  if (some.rows.size() < 2) return;
  const std::vector<u32> causes = sample.columns().causes_of(rule.field, with_history);
  search(sample, BoostedTrees(sample.table, causes, some, kForRegions), 0, rule, rows, best);
}

RatedRule best_region(const Sample& sample, const Rule& event, std::size_t decisive) {
  const RowList rows = sample.rows_of(event);
  RatedRule best = rated(sample, event, rows);
  if (event.is_of_resets()) return best;
  narrow(sample, event, rows, rows, false, best);
  narrow(sample, event, rows, rows, true, best);
  // A faint difference in a small region shows only among the pairs that a critic picked out.
  RowList picked = rows;
  if (std::erase_if(picked, [&](u32 row) { return sample.pair_index(row) >= decisive; }) > 0)
    narrow(sample, event, rows, picked, false, best);
  // Within a region, far more of its own rows are read.
  if (second_tree && !best.rule.where.empty()) {
    const RowList within = sample.rows_of(best.rule);
    narrow(sample, Rule(best.rule), within, within, false, best);
  }
  return best;
}

/// A field that only follows from where an episode has got to shows a contrast too, if the sides
/// get to different places. So take out what a model of both sides predicts from the causes.
double merit_beyond_causes(const Sample& sample, const Rule& rule) {
  const RowList rows = sample.rows_of(rule);
  if (rule.is_of_resets() || !adjusting) return rated(sample, rule, rows).merit;
  const std::vector<u32> causes = sample.columns().causes_of(
      rule.field, std::ranges::any_of(rule.where, [&](const Bound& bound) {
        return sample.columns().is_of_history(bound.column);
      }));
  std::vector<double> expected(sample.table.size(), rate_in(sample, rows, rule.event));
  const auto shown = [&](u32 row) { return sample.shows(row, rule.event); };
  std::array<RowList, 2> folds;
  for (const u32 row : rows) folds[sample.pair_index(row) % 2].push_back(row);
  for (u32 fold = 0; fold < 2; ++fold) {
    const LabelledRows some = balanced(sample, folds[1 - fold], rule.event, shown);
    if (some.rows.size() < 2) continue;
    const std::vector<float> logits =
        BoostedTrees(sample.table, causes, some, kForCauses).predict(sample.table, folds[fold]);
    for (std::size_t i = 0; i < logits.size(); ++i)
      expected[folds[fold][i]] = 1 / (1 + std::exp(-logits[i]));
  }
  const RateContrast left = contrast(sample, rows, shown, [&](u32 row) { return expected[row]; });
  const RateContrast raw = contrast(sample, rows, shown);
  const double kept = std::clamp(
      (left.sum / raw.sum - kLeftOfAFalseContrast) / (kLeftOfATrueContrast - kLeftOfAFalseContrast),
      kLeastMeritKept, 1.0);
  return raw.sum == 0 ? 0 : merit_of(sample, rule, raw) * kept;
}

/// Drops idle conditions, and makes the numbers round.
Rule polished(const Sample& sample, Rule rule) {
  const auto merit = [&](const Rule& each) {
    const RatedRule tried = rated(sample, each, sample.rows_of(each));
    return tried.rule.favours_first == rule.favours_first ? tried.merit : 0;
  };
  for (std::size_t i = rule.where.size(); i-- > 0 && !rule.is_of_resets();) {
    Rule shorter = rule;
    shorter.where.erase(shorter.where.begin() + static_cast<std::ptrdiff_t>(i));
    if (merit(shorter) >= merit(rule)) rule = shorter;
  }
  const double wanted = (1 - kRoundingLoss) * merit(rule);
  const auto round = [&](float& end) {
    const float exact = end;
    for (int digits = 2; digits <= kMostDigits && std::isfinite(exact); ++digits) {
      end = static_cast<float>(to_number(fmt::format("{:.{}g}", exact, digits)).value_or(exact));
      if (merit(rule) >= wanted) return;
    }
    end = exact;
  };
  const auto is_real = [&](const Bound& bound) {
    for (u32 row = 0; row < sample.table.size(); ++row) {
      const float cell = sample.table[row][bound.column];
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
  const RowList rows = sample.rows_of(rule);
  // Whole bounds go to the numbers that occur, on each side that is bounded or that leaves only
  // one.
  for (Bound& bound : rule.where) {
    if (is_real(bound) || rows.empty()) continue;
    const auto cell = [&](u32 row) { return sample.table[row][bound.column]; };
    const auto [least, most] = std::ranges::minmax(rows, {}, cell);
    const bool is_one = cell(least) == cell(most);
    if (is_one || std::isfinite(bound.low)) bound.low = cell(least);
    if (is_one || std::isfinite(bound.high)) bound.high = cell(most);
  }
  return rule;
}

/// Whether the rule shows a drift within the tolerance. The luck of the noise makes rules that look
/// the same, so each row counts by its chance of the event, over all the noise that it might get.
bool is_tolerable_drift(const Sample& sample, const Rule& rule) {
  if (!is_within_tolerance(sample, rule)) return false;
  const auto chance = [&](u32 row) {
    const float* clean = sample.clean[row];
    const double noise =
        sample.features.noise(rule.field, clean[sample.columns().fields[rule.field].value]);
    const auto below = [&](double end) {
      return std::erfc((clean[rule.event.column] - end) / std::max(std::sqrt(2) * noise, 1e-300));
    };
    return (below(rule.event.high) - below(rule.event.low)) / 2;
  };
  return contrast(sample, sample.rows_of(rule), chance).squared_score >= kLeastScoreOfADrift;
}

}  // namespace

bool is_within_tolerance(const Sample& sample, const Rule& rule) {
  const Columns::Outcome& field = sample.columns().fields[rule.field];
  if (field.quantity.kind != Kind::kReal) return false;
  const RowList rows = sample.rows_of(rule);
  const double whole =
      std::abs(contrast(sample, rows, [&](u32 row) { return sample.shows(row, rule.event); }).sum);
  // The noise may have put the threshold anywhere near the two sides' values.
  const double blur = sample.features.noise(rule.field, 1) /
                      std::max(sample.features.tolerance(rule.field, 1), 1e-300);
  // The event's bounds are widened by so many noises, and for the favoured side by a tolerance
  // less.
  const auto survives = [&](double widening) {
    const RateContrast left = contrast(sample, rows, [&](u32 row) {
      const float* clean = sample.clean[row];
      const float before = field.before == Columns::kAbsent ? 0 : std::abs(clean[field.before]);
      const double slack =
          (widening * blur - (sample.side(row) == rule.favoured_side() ? 1 : 0)) *
          sample.features.tolerance(rule.field, std::max(std::abs(clean[field.value]), before));
      const float cell = clean[rule.event.column];
      return cell >= rule.event.low - slack && cell <= rule.event.high + slack ? 1.0 : 0.0;
    });
    return (left.sum > 0) == rule.favours_first &&
           (std::abs(left.sum) > kSurvivingShare * whole || left.squared_score >= kSurvivingScore);
  };
  return std::ranges::none_of(std::array{-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0}, survives);
}

RatedRule locate(const Sample& sample, std::size_t decisive, std::span<const double> importance,
                 const kernels::Workers& workers) {
  const Columns& columns = sample.columns();
  std::vector<u32> fields = indices_below(columns.observed());
  std::ranges::stable_sort(fields, std::greater(), [&](u32 field) {
    const double weight = columns.fields[field].quantity.is_scrambled ? kScrambledWeight : 1;
    return ranking_fields ? weight * importance[field] : 0;
  });
  fields.resize(std::min(fields.size(), kMostFields));
  fields.insert(fields.end(), {columns.reward(), columns.ending(), columns.mask()});
  std::vector<RatedRule> rules;
  for (const u32 field : fields) {
    for (const bool at_reset : {false, true}) {
      for (Rule& event : candidate_events(sample, field, at_reset))
        rules.push_back({std::move(event)});
    }
  }
  workers.for_ranges(rules.size(), 1, [&](std::size_t i, std::size_t, std::size_t) {
    rules[i] = best_region(sample, rules[i].rule, decisive);
  });
  std::ranges::stable_sort(rules, std::greater(), &RatedRule::merit);

  // The causes can only lower a rule's merit, so the rest of the list soon cannot matter.
  RatedRule best{};
  for (std::size_t i = 0; i < std::min(rules.size(), kMostTried) && rules[i].merit > best.merit;
       ++i) {
    if (const double merit = merit_beyond_causes(sample, rules[i].rule); merit > best.merit)
      best = {rules[i].rule, merit};
  }
  if (best.merit == 0) return best;
  const double least = kShareOfARival * rated(sample, best.rule, sample.rows_of(best.rule)).merit;
  best.may_be_tolerance = std::ranges::any_of(rules, [&](const RatedRule& each) {
    return each.merit >= least && is_tolerable_drift(sample, each.rule);
  });
  best.rule = polished(sample, best.rule);
  return best;
}

}  // namespace tracegap::transitions
