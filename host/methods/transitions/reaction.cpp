// Any observation says something of earlier actions, and so of the next. One that the actions
// followed says more than the replay's does, and more than the last actions alone.
#include "host/methods/transitions/reaction.hpp"

#include "host/methods/transitions/boosted_trees.hpp"
#include "host/methods/transitions/statistics.hpp"

namespace tracegap::transitions {
namespace {

using live::RowLayout;

constexpr Boosting kForActions{.trees = 20,
                               .depth = 3,
                               .learning_rate = 0.3,
                               .shrinkage = 10,
                               .is_logistic = false,
                               .bins = 32};
constexpr std::size_t kMostRows = 8000;
constexpr std::size_t kMostActionNumbers = 3;
/// The step, the two actions before, and then each side's observation.
constexpr u32 kPastColumns = 3;
constexpr double kPlainScore = 3;

}  // namespace

bool actions_follow_observations(std::span<const SharedPair> pairs, u32 side,
                                 const RowLayout& layout) {
  std::vector<std::array<u32, 2>> places;
  for (u32 pair = 0; pair < pairs.size(); ++pair) {
    const u32 steps = std::min<u32>(pairs[pair]->steps() / 2, kMostRows / 16);
    for (u32 step = 1; step <= steps && places.size() < kMostRows; ++step)
      places.push_back({pair, step});
  }
  if (places.empty() || places.back()[0] == 0) return false;
  const auto shown = static_cast<u32>(layout.quantities.size() + 1);
  CellTable table(places.size(), kPastColumns + 2 * shown);
  std::vector<float> labels(places.size());
  // Each half of the pairs is foretold by trees that were grown on the other.
  const auto squared_errors = [&](std::optional<u32> observer) {
    std::vector<u32> columns = indices_below(kPastColumns);
    for (u32 i = 0; observer && i < shown; ++i)
      columns.push_back(kPastColumns + *observer * shown + i);
    std::array<LabelledRows, 2> halves;
    for (u32 row = 0; row < places.size(); ++row) {
      halves[places[row][0] % 2].rows.push_back(row);
      halves[places[row][0] % 2].labels.push_back(labels[row]);
    }
    std::vector<double> errors(places.back()[0] + 1);
    for (std::size_t half = 0; half < 2 && !halves[0].rows.empty(); ++half) {
      const RowList& rows = halves[1 - half].rows;
      const std::vector<float> told =
          BoostedTrees(table, columns, halves[half], kForActions).predict(table, rows);
      for (std::size_t i = 0; i < rows.size(); ++i)
        errors[places[rows[i]][0]] += std::pow(told[i] - labels[rows[i]], 2);
    }
    return errors;
  };
  for (const u32 number : thinned(indices_below(layout.action_width()), kMostActionNumbers)) {
    const std::size_t action = RowLayout::kAction + number;
    for (std::size_t row = 0; const auto [pair, step] : places) {
      const live::TransitionView own = pairs[pair]->sides[side][step];
      labels[row] = as_cell(own.after[action]);
      float* cell = table[row++];
      for (const double past :
           {own.after[RowLayout::kStep], own.before[action], own.earlier[action]})
        *cell++ = as_cell(past);
      for (const live::Episode& episode : pairs[pair]->sides) {
        const double* before = episode[step].before;
        *cell++ = as_cell(before[RowLayout::kIdentity]);
        cell = std::transform(before + layout.first_quantity(), before + layout.width(), cell,
                              as_cell);
      }
    }
    const std::vector<double> errors = squared_errors(side);
    const auto is_beaten = [&](const std::vector<double>& others) {
      Spread gains;
      for (std::size_t i = 0; i < errors.size(); ++i)
        gains.add((others[i] - errors[i]) / (others[i] + errors[i] + kLeastSpread));
      return gains.mean() * std::sqrt(gains.count() - 1) > kPlainScore * gains.deviation();
    };
    if (is_beaten(squared_errors(1 - side)) && is_beaten(squared_errors({}))) return true;
  }
  return false;
}

}  // namespace tracegap::transitions
