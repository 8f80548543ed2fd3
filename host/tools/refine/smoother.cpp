#include "host/tools/refine/smoother.hpp"

#include <numeric>

namespace tracegap::refining {

Operators::Operators(const Tables& tables)
    : states_(tables.states()),
      symbols_(tables.symbols),
      bounds_(std::size_t{tables.actions + 1} * tables.symbols + 2) {
  const auto for_each_arc = [&](auto visit) {
    for (u32 action = 0; action <= tables.reset(); ++action) {
      for (u32 state = 0; state < (action == tables.reset() ? 1 : states_); ++state) {
        const std::vector<Entry>& moves = tables.rows[tables.transition_row(state, action)].entries;
        for (u32 i = 0; i < moves.size(); ++i) {
          const auto& [next, symbol, probability, count] = moves[i];
          if (symbol != kNone) {
            visit({state, next, probability, {action, symbol}, i, kNone});
            continue;
          }
          const std::vector<Entry>& shown = tables.rows[tables.emission_row(next, action)].entries;
          for (u32 j = 0; j < shown.size(); ++j)
            visit(
                {state, next, probability * shown[j].probability, {action, shown[j].symbol}, i, j});
        }
      }
    }
  };
  for_each_arc([&](const Arc& arc) { ++bounds_[matrix_of(arc.step) + 2]; });
  std::partial_sum(bounds_.begin(), bounds_.end(), bounds_.begin());
  arcs_.resize(bounds_.back());
  for_each_arc([&](const Arc& arc) { arcs_[bounds_[matrix_of(arc.step) + 1]++] = arc; });
}

}  // namespace tracegap::refining
