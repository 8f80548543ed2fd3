#include "host/tools/refine/smoother.hpp"

#include <numeric>

namespace tracegap::refining {
namespace {

template <class Visit>
void for_each_arc(const Tables& tables, Visit visit) {
  for (u32 action = 0; action <= tables.reset(); ++action) {
    for (u32 state = 0; state < (action == tables.reset() ? 1 : tables.states()); ++state) {
      const u32 row = tables.transition_row(state, action);
      const std::vector<Entry>& entries = tables.rows[row].entries;
      for (u32 i = 0; i < entries.size(); ++i) {
        const auto& [next, symbol, probability, count] = entries[i];
        if (symbol != kNone) {
          visit({state, next, probability}, {{action, symbol}, row, i, kNone, 0});
          continue;
        }
        const u32 emission_row = tables.emission_row(next, action);
        const std::vector<Entry>& emitted = tables.rows[emission_row].entries;
        for (u32 j = 0; j < emitted.size(); ++j) {
          visit({state, next, probability * emitted[j].probability},
                {{action, emitted[j].symbol}, row, i, emission_row, j});
        }
      }
    }
  }
}

}  // namespace

Operators::Operators(const Tables& tables)
    : states_(tables.states()),
      symbols_(tables.symbols),
      bounds_(std::size_t{tables.actions + 1} * tables.symbols + 2) {
  for_each_arc(tables,
               [&](const Arc&, const Factors& factors) { ++bounds_[matrix_of(factors.step) + 2]; });
  std::partial_sum(bounds_.begin(), bounds_.end(), bounds_.begin());
  arcs_.resize(bounds_.back());
  factors_.resize(bounds_.back());
  for_each_arc(tables, [&](const Arc& arc, const Factors& factors) {
    const u32 place = bounds_[matrix_of(factors.step) + 1]++;
    arcs_[place] = arc;
    factors_[place] = factors;
  });
}

double Smoother::filter(std::span<const IndexedStep> episode) {
  constexpr double kNearUnderflow = 1e-250;
  const std::size_t states = operators_.states();
  beliefs_.resize((episode.size() + 1) * states);
  chances_.resize(episode.size());
  std::fill_n(beliefs_.begin(), states, 0);
  beliefs_[0] = 1;
  double log_likelihood = 0;
  double product = 1;
  for (std::size_t at = 0; at < episode.size(); ++at) {
    chances_[at] =
        operators_.advance(&beliefs_[at * states], episode[at], &beliefs_[(at + 1) * states]);
    product *= chances_[at];
    if (product > kNearUnderflow) continue;
    log_likelihood += std::log(product);
    product = 1;
  }
  return log_likelihood + std::log(product);
}

}  // namespace tracegap::refining
