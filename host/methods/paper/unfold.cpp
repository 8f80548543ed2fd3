#include "host/methods/paper/unfold.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "host/core/checks.hpp"

namespace tracegap::paper {

Dynamics unfold(const Predictor& predictor, u32 actions, u32 steps, u64 max_bytes) {
  RowPool known;
  RowPool emissions;
  std::deque<std::pair<Belief, u32>> waiting;
  const auto state_for = [&](BeliefView belief, u32 depth) {
    Belief rounded;
    for (const auto& [index, weight] : belief) {
      if (const double grains = std::round(weight * 0x1p40); grains != 0)
        rounded.push_back({index, grains});
    }
    const std::size_t before = known.rows().size();
    const u32 state = known.intern(rounded);
    if (state == before) waiting.emplace_back(Belief(belief.begin(), belief.end()), depth);
    return state;
  };
  Dynamics dynamics{0, actions, {{state_for(predictor.start(), 0), 1}}, {}, {}};
  std::vector<Weighted> chances;
  std::vector<Transition> row;
  for (Belief next; !waiting.empty(); waiting.pop_front(), ++dynamics.states) {
    const auto& [belief, depth] = waiting.front();
    for (u32 action = 0; action < actions; ++action) {
      predictor.predict(belief, action, chances);
      row.clear();
      for (const auto& [observation, chance] : chances) {
        const bool is_last = depth + 1 == steps;
        if (!is_last) predictor.advance(belief, action, observation, next);
        row.push_back({is_last ? 0 : state_for(next, depth + 1),
                       emissions.intern(std::array{Weighted{observation, 1}}), 0, chance});
      }
      std::ranges::stable_sort(row, {}, &Transition::next);
      dynamics.transitions.add_row(row);
    }
    require(
        64 * (known.rows().entries() + 2 * dynamics.transitions.entries()) <= max_bytes,
        "`method=paper` needs a table of all that a PSR can do within the horizon, and this one is "
        "too large. Lower `horizon`, raise `max_memory`, or use the default method.");
  }
  dynamics.emissions = emissions.rows();
  return dynamics;
}

}  // namespace tracegap::paper
