#include "host/tools/duality/invariants.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/belief/proof/lumping.hpp"
#include "host/systems/model/predictor.hpp"

namespace tracegap::duality {
namespace {

/// Calls `visit(state, next, weight)` for the entries of a random mixture of all one-step tests.
template <class Visit>
void for_each_mixed(const Analysis& analysis, u64 seed, Visit visit) {
  const Dynamics& dynamics = analysis.dynamics();
  Column marks(dynamics.emissions.size());
  for (std::size_t row = 0; row < marks.size(); ++row) {
    analysis.budget.spend(dynamics.emissions[row].size());
    for (const auto& [seen, weight] : dynamics.emissions[row])
      marks[row] += weight * scatter(seed << 48 | u64{1} << 32 | seen);
  }
  for (u32 action = 0; action < dynamics.actions; ++action) {
    // The weights of a state sum to about 1, so that many steps neither overflow nor vanish.
    const double share = 4 * scatter(seed << 48 | action) / dynamics.actions;
    for (u32 state = 0; state < dynamics.states; ++state) {
      analysis.budget.spend(dynamics.from(state, action).size());
      for (const Transition& transition : dynamics.from(state, action))
        visit(state, transition.next, share * transition.probability * marks[transition.emission]);
    }
  }
}

}  // namespace

std::vector<Column> fingerprints(const Analysis& analysis) {
  // Enough for the states of most models. The rest are left to a search.
  constexpr u64 kSteps = 12;
  WorkBudget::Claim memory(analysis.budget);
  memory.add((kSteps + 1) * analysis.states() * sizeof(double));
  std::vector<Column> prints{Column(analysis.states(), 1)};
  for (std::size_t state = 0; state < analysis.outputs.size(); ++state)
    prints[0][state] += scatter(analysis.outputs[state]);
  for (u64 step = 1; step <= kSteps; ++step) {
    Column print(analysis.states());
    for_each_mixed(analysis, step, [&](u32 state, u32 next, double weight) {
      print[state] += weight * prints.back()[next];
    });
    prints.push_back(std::move(print));
  }
  return prints;
}

// A state that is d steps from the nearest unusual one predicts as usual for d steps. Its next
// prediction is off by a sum over the shortest paths there, unless those cancel.
Deviations first_deviations(const Analysis& analysis) {
  // A sum this far below its terms may be 0 but for rounding.
  constexpr double kCancelled = 1e-6;
  constexpr u64 kListBytes = 96;
  const u32 states = analysis.states();
  WorkBudget::Claim memory(analysis.budget);
  memory.add(states * kListBytes +
             2 * analysis.dynamics().transitions.entries() * sizeof(Weighted));
  std::vector<std::vector<Weighted>> sources(states);
  Column first_step(states);
  for_each_mixed(analysis, 1, [&](u32 state, u32 next, double weight) {
    first_step[state] += weight;
    sources[next].push_back({state, weight});
  });
  Column sorted = first_step;
  std::ranges::nth_element(sorted, sorted.begin() + states / 2);
  const double usual = sorted[states / 2];

  Deviations found{Column(states), Column(states)};
  Column sums(states);
  Column terms(states);
  std::vector<u32> distance(states, kNone);
  std::vector<u32> level;
  for (u32 state = 0; state < states; ++state) {
    if (!separated(first_step[state], usual)) continue;
    sums[state] = first_step[state] - usual;
    terms[state] = first_step[state] + usual;
    distance[state] = 0;
    level.push_back(state);
  }
  for (u32 steps = 1; !level.empty(); ++steps) {
    double largest = 0;
    for (const u32 state : level) {
      if (std::abs(sums[state]) <= kCancelled * terms[state]) return found;
      largest = std::max(largest, terms[state]);
    }
    for (const u32 state : std::exchange(level, {})) {
      found.steps[state] = steps;
      found.sizes[state] = std::abs(sums[state]) / largest;
      analysis.budget.spend(sources[state].size() + 1);
      for (const auto& [source, weight] : sources[state]) {
        if (distance[source] == kNone) level.push_back(source);
        if (distance[source] < steps) continue;
        distance[source] = steps;
        sums[source] += weight * (sums[state] / largest);
        terms[source] += weight * (terms[state] / largest);
      }
    }
  }
  return found;
}

}  // namespace tracegap::duality
