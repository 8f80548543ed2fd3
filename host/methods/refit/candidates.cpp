#include "host/methods/refit/candidates.hpp"

#include <Eigen/Cholesky>
#include <ranges>
#include <set>

#include "host/methods/transitions/table.hpp"

namespace tracegap::refit {
namespace {

using transitions::indices_below;
using enum Change::Kind;

constexpr int kMostStepsLate = 4;
constexpr std::size_t kStepsToSolveActions = 40;
/// The first steps of episodes under the same actions are much alike, if resets are.
constexpr u32 kOpeningSteps = 5;
/// Fields are tried one by one up to so many, and in pairs among so many of the worst.
constexpr std::size_t kMostSingleFields = 64;
constexpr std::size_t kMostPairedFields = 8;
constexpr Index kMostSwappedFields = 512;
/// The squared correlation of a match. It must leave a quarter of what a field's own place does.
constexpr double kLeastMatch = 0.8;
/// Factors that are this close, in logs, are taken for one.
constexpr double kSameFactor = 0.25;
constexpr double kSameUnit = 1;

Change swap_of(std::size_t places, u32 one, u32 other, bool is_of_actions) {
  Change swap{kOrder, is_of_actions, indices_below(places)};
  std::swap(swap.places[one], swap.places[other]);
  return swap;
}

/// Each place's source, the best matches first, however poor the rest are.
std::vector<u32> best_matching(Rows matches) {
  std::vector<u32> sources(matches.rows());
  for (std::size_t done = 0; done < sources.size(); ++done) {
    Index place = 0;
    Index source = 0;
    matches.maxCoeff(&place, &source);
    sources[place] = static_cast<u32>(source);
    matches.row(place) = -1;
    matches.col(source) = -1;
  }
  return sources;
}

/// An order, and factors on groups of places, that turn the one's columns into the other's.
Changes wiring_between(Rows from, Rows to, bool is_of_actions) {
  const auto standardise = [](Rows& rows) {
    rows = rows.isFinite().select(rows, 0);
    rows.rowwise() -= rows.colwise().mean().eval();
    const Row spread = rows.matrix().colwise().norm().array() + 1e-30;
    rows.rowwise() /= spread;
    return spread;
  };
  const Row from_spread = standardise(from);
  const Row to_spread = standardise(to);
  const Rows correlations = to.matrix().transpose() * from.matrix();
  const Rows matches = correlations.square();
  std::vector<u32> best = indices_below(from.cols());
  for (u32 i = 0; i < best.size(); ++i) {
    u32 source = 0;
    const double match = matches.row(i).maxCoeff(&source);
    if (match > kLeastMatch && 1 - matches(i, i) > 4 * (1 - match) + 1e-6) best[i] = source;
  }
  // Chance matches seldom close a circle.
  Change order{kOrder, is_of_actions, indices_below(best.size())};
  for (u32 i = 0; i < best.size(); ++i) {
    u32 at = best[i];
    for (std::size_t hops = 0; hops < best.size() && at != i; ++hops) at = best[at];
    if (at == i) order.places[i] = best[i];
  }
  // Actions are independent, so even a poor match of theirs is no chance.
  if (is_of_actions) order.places = best_matching(matches);
  Changes scales;
  for (u32 i = 0; const u32 source : order.places) {
    const double factor =
        std::copysign(to_spread(i) / from_spread(source), correlations(i, source));
    const auto is_near = [&](double other) {
      return std::abs(std::log(factor / other)) < kSameFactor;
    };
    if (matches(i, source) > kLeastMatch && !is_near(1)) {
      auto group = std::ranges::find_if(scales, is_near, &Change::number);
      if (group == scales.end())
        group = scales.insert(
            group, {kScale, is_of_actions, {}, is_near(-1) ? -1 : factor, std::abs(factor)});
      group->places.push_back(i);
    }
    ++i;
  }
  std::ranges::stable_sort(scales, std::greater(), [](auto& each) { return each.places.size(); });
  scales.erase(scales.begin() + std::min<Index>(std::ssize(scales), 2), scales.end());
  if (!std::ranges::is_sorted(order.places)) scales.insert(scales.begin(), std::move(order));
  return scales;
}

/// For each step, the continuous action under which the reference comes out as was recorded.
Rows effective_actions(const Fit& fit, const Changes& made) {
  const std::vector<ActionRange>& ranges = fit.reference().layout().action_ranges;
  const Index width = std::ssize(fit.reference().layout().quantities);
  const Row per_step =
      fit.reference().usual_miss() / (fit.reference().usual_step() + fit.reference().usual_miss());
  const auto errors = [&](const Rows& actions) -> Rows {
    return (fit.residuals(made, actions).rowwise() * per_step).leftCols(width);
  };
  const Row low = Row::NullaryExpr(std::ssize(ranges), [&](Index i) { return ranges[i].low; });
  const Row high = Row::NullaryExpr(std::ssize(ranges), [&](Index i) { return ranges[i].high; });
  const Row nudge = 0.01 * (high - low);
  Rows actions = ((low + high) / 2).replicate(std::ssize(fit.steps()), 1);
  for (int iteration = 0; iteration < 3; ++iteration) {
    const Rows here = errors(actions);
    std::vector<Eigen::MatrixXd> slopes(actions.rows(), Eigen::MatrixXd(width, actions.cols()));
    for (Index k = 0; k < actions.cols(); ++k) {
      Rows moved = actions;
      moved.col(k) += nudge(k);
      const Rows slope = errors(moved) - here;
      for (Index i = 0; i < slope.rows(); ++i) slopes[i].col(k) = slope.row(i);
    }
    for (Index i = 0; const Eigen::MatrixXd& slope : slopes) {
      const Eigen::VectorXd move = (slope.transpose() * slope)
                                       .ldlt()
                                       .solve(slope.transpose() * here.row(i).matrix().transpose());
      // Past its range, an action is likely to be clipped, and to have no slope.
      actions.row(i) =
          (actions.row(i) - move.transpose().array() * nudge).max(low).min(high - nudge);
      ++i;
    }
  }
  return actions;
}

/// Each listed action as the one under which its steps are predicted best.
Changes listed_order(const Fit& fit, const Changes& made) {
  const Rows given = fit.wired_actions(made);
  const Index count = std::ssize(fit.reference().layout().listed_actions);
  Rows losses = -1e-9 * Eigen::MatrixXd::Identity(count, count).array();
  for (Index action = 0; action < count; ++action) {
    const Eigen::ArrayXd each =
        losses_of(fit.residuals(made, 0 * given + static_cast<double>(action)));
    for (Index i = 0; i < each.size(); ++i) losses(std::lround(given(i, 0)), action) += each(i);
  }
  Change order{kOrder, true, indices_below(count)};
  for (Index action = 0; action < count; ++action)
    losses.row(action).minCoeff(&order.places[action]);
  return order.places == indices_below(count) ? Changes() : Changes{order};
}

/// The swaps that bring the one's columns nearest to the other's. Among hundreds of fields, some
/// correlate better with a swapped one than its true source does.
Changes likely_swaps(const Rows& from, const Rows& to) {
  const auto distance = [&](u32 i, u32 source) {
    return (to.col(i) - from.col(source)).abs().sum();
  };
  std::vector<std::tuple<double, u32, u32>> rated;
  const auto width = static_cast<u32>(std::min<Index>(from.cols(), kMostSwappedFields));
  for (u32 i = 0; i < width; ++i) {
    for (u32 j = 0; j < i; ++j) {
      const double left =
          std::max(distance(i, j) / distance(i, i), distance(j, i) / distance(j, j));
      if (left < 1) rated.emplace_back(left, i, j);
    }
  }
  std::ranges::sort(rated);
  Changes swaps;
  for (const auto& [left, i, j] : rated | std::views::take(kMostPairedFields))
    swaps.push_back(swap_of(from.cols(), i, j, false));
  return swaps;
}

/// Another unit shows in the sizes of fields, even where they hardly correlate. Those that are off
/// by about one factor go together.
Changes likely_units(const Rows& from, const Rows& to) {
  const Row factors = (to.square().colwise().sum() / from.square().colwise().sum()).sqrt();
  Changes groups;
  for (u32 i = 0; i < factors.size(); ++i) {
    const auto is_near = [&](double other) {
      return std::abs(std::log(factors(i) / other)) < kSameUnit;
    };
    if (!std::isnormal(factors(i)) || is_near(1)) continue;
    auto group = std::ranges::find_if(groups, is_near, &Change::number);
    if (group == groups.end()) group = groups.insert(group, {kScale, false, {}, factors(i)});
    group->places.push_back(i);
    group->number *=
        std::pow(factors(i) / group->number, 1.0 / static_cast<double>(group->places.size()));
    group->unit = group->number;
  }
  return groups;
}

/// What the reference shows in the episodes' first steps, under their actions, and what they show.
std::array<Rows, 2> openings(Reference& reference, std::span<const Episode> episodes) {
  const RowLayout& layout = reference.layout();
  std::vector<Rows> actions;
  for (const Episode& episode : episodes) {
    const std::vector<live::TransitionView> steps = transitions::steps_in({&episode, 1});
    const auto opening = std::span(steps).first(std::min(episode.steps(), kOpeningSteps));
    actions.push_back(transitions::StepRows(opening, layout).actions);
  }
  const std::vector<Episode> replayed = reference.play(actions);
  std::vector<live::TransitionView> recorded;
  for (std::size_t i = 0; i < episodes.size(); ++i) {
    for (u32 step = 1; step <= replayed[i].steps(); ++step) recorded.push_back(episodes[i][step]);
  }
  const auto shown = [&](std::span<const live::TransitionView> steps) -> Rows {
    return transitions::StepRows(steps, layout).outcomes.leftCols(std::ssize(layout.quantities));
  };
  return {shown(transitions::steps_in(replayed)), shown(recorded)};
}

void add_parameters(std::span<const Parameter> parameters, Candidates& all) {
  for (u32 i = 0; i < parameters.size(); ++i) {
    const double own = parameters[i].value.value_or(1);
    if (!parameters[i].is_whole) {
      all.gradual.push_back({{kParameter, false, {i}, own, own == 0 ? 0.1 : std::abs(own)}});
      continue;
    }
    for (const double other :
         std::set{1.0, own - 2, own - 1, own + 1, own + 2, own + 3, 2 * own, std::floor(own / 2)}) {
      if (other != own && other >= 0) all.sudden.push_back({{kParameter, false, {i}, other}});
    }
  }
}

/// Another factor, sign or offset in these places.
void add_conversions(bool is_of_actions, const std::vector<u32>& places, double size,
                     Candidates& all) {
  all.gradual.push_back({{kScale, is_of_actions, places, 1, 1}});
  all.gradual.push_back({{kOffset, is_of_actions, places, 0, size}});
  all.sudden.push_back({{kScale, is_of_actions, places, -1, 1}});
}

void add_whole_and_parts(const Changes& wiring, Candidates& all) {
  if (wiring.size() > 1) all.sudden.push_back(wiring);
  for (const Change& part : wiring) all.sudden.push_back({part});
}

void add_action_wiring(const Fit& fit, const Changes& made, Candidates& all) {
  const std::vector<ActionRange>& ranges = fit.reference().layout().action_ranges;
  for (int steps = 1; steps <= kMostStepsLate; ++steps) {
    all.sudden.push_back({{kDelay, true, {}, static_cast<double>(steps)}});
    all.sudden.push_back({{kHold, true, {}, steps + 1.0}});
  }
  if (ranges.empty()) return add_whole_and_parts(listed_order(fit, made), all);
  const Fit some = fit.worst(made, kStepsToSolveActions * (fit.reference().is_exact() ? 1 : 8));
  add_whole_and_parts(wiring_between(some.wired_actions(made), effective_actions(some, made), true),
                      all);
  add_conversions(true, indices_below(ranges.size()), ranges[0].high - ranges[0].low, all);
  for (u32 i = 0; i < ranges.size() && ranges.size() > 1; ++i) {
    add_conversions(true, {i}, ranges[i].high - ranges[i].low, all);
    for (u32 j = 0; j < i && ranges.size() <= kMostPairedFields; ++j)
      all.sudden.push_back({swap_of(ranges.size(), i, j, true)});
  }
}

void add_outcome_wiring(const Fit& fit, const Changes& made, std::span<const Episode> episodes,
                        Candidates& all) {
  Reference& reference = fit.reference();
  const auto width = static_cast<u32>(reference.layout().quantities.size());
  const Row gaps = (fit.residuals(made).abs().colwise().mean() * reference.usual_miss()) /
                   (reference.usual_step() + reference.usual_miss());
  const auto [replayed, recorded] = openings(reference, episodes);
  add_whole_and_parts(wiring_between(replayed, recorded, false), all);
  for (const Change& swap : likely_swaps(replayed, recorded)) all.sudden.push_back({swap});
  for (const Change& unit : likely_units(replayed, recorded)) all.gradual.push_back({unit});
  std::vector<u32> worst = indices_below(width);
  std::ranges::stable_sort(worst, std::greater(), [&](u32 i) { return gaps(i); });
  worst.resize(std::min(worst.size(), kMostPairedFields));
  for (u32 i = 0; i <= width; ++i) {
    if (i < kMostSingleFields || i == width || std::ranges::count(worst, i) > 0)
      add_conversions(false, {i}, reference.usual_step()(i) + reference.usual_miss()(i), all);
  }
  for (std::size_t i = 0; i < worst.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j)
      all.sudden.push_back({swap_of(width, worst[i], worst[j], false)});
  }
  all.gradual.push_back({{kScale, false, indices_below(width), 1, 1}});
  all.sudden.push_back({{kEarlyReward, false, {}, 1}});
}

}  // namespace

Candidates candidates_for(const Fit& fit, const Changes& made, std::span<const Episode> episodes,
                          std::span<const Parameter> parameters) {
  Candidates all;
  add_action_wiring(fit, made, all);
  add_parameters(parameters, all);
  add_outcome_wiring(fit, made, episodes, all);
  const auto is_made = [&](const Change& change) {
    return std::ranges::any_of(made, [&](const Change& each) { return each.is_like(change); });
  };
  const Change cost{kActionCost, false, {}, 0, 1};
  const bool may_cost = !fit.reference().layout().action_ranges.empty() && !is_made(cost);
  for (std::vector<Changes>* list : {&all.gradual, &all.sudden}) {
    std::erase_if(*list, [&](const Changes& each) { return std::ranges::any_of(each, is_made); });
    for (Changes& each : *list) {
      if (may_cost && (each[0].is_of_actions || each[0].kind == kEarlyReward)) each.push_back(cost);
    }
  }
  return all;
}

}  // namespace tracegap::refit
