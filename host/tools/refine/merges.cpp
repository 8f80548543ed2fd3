// Moore's refinement, with a likelihood in place of equality: all states begin in one class, and
// are classed again by where they lead until that makes no more classes.
#include "host/tools/refine/merges.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace tracegap::refining {
namespace {

/// A state's rows, or those of a class. Until the end their probabilities are expected counts.
using StateRows = std::vector<FittedRow>;

FittedRow pooled(FittedRow into, const FittedRow& row, const std::vector<u32>& classes) {
  // A row with no visits keeps its numbers.
  constexpr double kPrior = 1e-6;
  for (const auto& [next, symbol, probability, count] : row.entries)
    into.entries.push_back(
        {next == kNone ? kNone : classes[next], symbol, count + kPrior * probability});
  consolidate(into.entries, outcome_of, &Entry::probability);
  into.is_free = true;
  return into;
}

double likelihood_of(const FittedRow& row) {
  double visits = 0;
  double sum = 0;
  for (const Entry& entry : row.entries) {
    visits += entry.probability;
    sum += entry.probability * std::log(entry.probability);
  }
  return sum - visits * std::log(visits);
}

}  // namespace

Tables with_merges(const Tables& tables,
                   const std::function<double(const FittedRow&, u32 index)>& length_of) {
  const u32 slots = tables.rows_per_state();
  const auto with_state = [&](StateRows rows, u32 state, const std::vector<u32>& classes) {
    for (u32 slot = 0; slot < slots; ++slot)
      rows[slot] = pooled(std::move(rows[slot]), tables.rows[tables.row_at(state, slot)], classes);
    return rows;
  };
  const auto score = [&](const StateRows& rows) {
    double sum = 0;
    for (u32 slot = 0; slot < slots; ++slot)
      sum += likelihood_of(rows[slot]) - length_of(rows[slot], tables.row_at(0, slot));
    return sum;
  };
  // The states with the most evidence found the classes.
  std::vector<Weighted> order(tables.states());
  for (u32 state = 0; state < order.size(); ++state) {
    order[state].index = state;
    for (u32 slot = 0; slot < slots; ++slot)
      order[state].weight += tables.rows[tables.row_at(state, slot)].visits();
  }
  std::ranges::stable_sort(order, std::greater(), &Weighted::weight);

  std::vector<u32> classes(tables.states());
  std::vector<StateRows> pools;
  for (std::size_t before = 0; pools.empty() || pools.size() > before;) {
    before = std::exchange(pools, {}).size();
    const std::vector<u32> earlier = classes;
    for (const auto& [state, visits] : order) {
      const double alone = score(with_state(StateRows(slots), state, earlier));
      Weighted best{static_cast<u32>(pools.size()), 0};
      for (u32 pool = 0; pool < pools.size(); ++pool) {
        const double gain =
            score(with_state(pools[pool], state, earlier)) - score(pools[pool]) - alone;
        if (gain > best.weight) best = {pool, gain};
      }
      if (best.index == pools.size()) pools.emplace_back(slots);
      pools[best.index] = with_state(std::move(pools[best.index]), state, earlier);
      classes[state] = best.index;
    }
  }

  Tables merged = tables;
  merged.origins.resize(pools.size());
  std::iota(merged.origins.begin(), merged.origins.end(), 0);
  merged.rows.assign(merged.row_at(merged.states(), 0), {});
  for (u32 row = 0; row < tables.rows.size(); ++row) {
    FittedRow& into =
        merged
            .rows[row == 0 ? 0 : merged.row_at(classes[tables.state_of(row)], tables.slot_of(row))];
    into = pooled(std::move(into), tables.rows[row], classes);
  }
  for (FittedRow& row : merged.rows) row.normalise();
  return merged;
}

}  // namespace tracegap::refining
