// The forward and backward passes: where an episode was at each step, given all that it showed.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "host/tools/refine/tables.hpp"

namespace tracegap::refining {

/// Any step may lead anywhere and show anything with this chance. So an episode that the tables
/// forbid still points at the rows to blame, and costs more than any one repair does.
inline constexpr double kLeak = 1e-16;

/// The tables as a sparse matrix for each action and symbol. `Filter` has no leak, and its sparse
/// beliefs are slower here.
class Operators {
 public:
  struct Arc {
    u32 from;
    u32 to;
    double weight;
    IndexedStep step;
    /// The weight is the product of these entries of the rows of transitions and of emissions.
    u32 entry;
    u32 emission_entry;  ///< `kNone` in a joint row.
  };

  explicit Operators(const Tables& tables);

  [[nodiscard]] u32 states() const { return states_; }
  [[nodiscard]] const std::vector<Arc>& arcs() const { return arcs_; }
  [[nodiscard]] u32 index_of(const Arc& arc) const { return static_cast<u32>(&arc - arcs_.data()); }

  [[nodiscard]] std::span<const Arc> of(IndexedStep step) const {
    if (step.observation >= symbols_) return {};
    return {arcs_.data() + bounds_[matrix_of(step)], arcs_.data() + bounds_[matrix_of(step) + 1]};
  }

  /// Gives the belief after the step, and returns the chance of its symbol.
  double advance(const double* before, IndexedStep step, double* after) const {
    std::fill_n(after, states_, kLeak);
    double chance = kLeak * states_;
    for (const Arc& arc : of(step)) {
      const double mass = before[arc.from] * arc.weight;
      after[arc.to] += mass;
      chance += mass;
    }
    const double scale = 1 / chance;
    for (u32 state = 0; state < states_; ++state) after[state] *= scale;
    return chance;
  }

 private:
  [[nodiscard]] std::size_t matrix_of(IndexedStep step) const {
    return std::size_t{step.action} * symbols_ + step.observation;
  }

  u32 states_;
  u32 symbols_;
  std::vector<Arc> arcs_;
  std::vector<u32> bounds_;
};

/// One step of an episode. An arc's posterior probability is `before[from] * weight * future[to]`,
/// and a state's before the step is `before[state] * onward[state]`.
struct Posterior {
  IndexedStep step;
  const double* before;
  const double* future;
  const double* onward;
};

/// Visits each step's `Posterior`, from the last to the first, and returns the log-likelihood.
template <class Visit>
double smooth(const Operators& operators, std::span<const IndexedStep> episode, Visit visit) {
  constexpr double kNearUnderflow = 1e-250;
  const std::size_t states = operators.states();
  thread_local std::vector<double> scratch;
  scratch.resize((episode.size() + 3) * states + episode.size());
  double* future = scratch.data();
  double* onward = future + states;
  double* chances = onward + states;
  double* beliefs = chances + episode.size();
  std::fill_n(beliefs, states, 0);
  beliefs[0] = 1;
  double log_likelihood = 0;
  double product = 1;
  for (std::size_t at = 0; at < episode.size(); ++at) {
    chances[at] =
        operators.advance(&beliefs[at * states], episode[at], &beliefs[(at + 1) * states]);
    product *= chances[at];
    if (product < kNearUnderflow) log_likelihood += std::log(std::exchange(product, 1));
  }
  std::fill_n(onward, states, 1);
  double leaked = 0;
  for (std::size_t at = episode.size(); at-- > 0;) {
    const double scale = 1 / chances[at];
    double sum = 0;
    for (std::size_t state = 0; state < states; ++state)
      sum += future[state] = (std::exchange(onward[state], 0) + leaked) * scale;
    leaked = kLeak * sum;
    for (const Operators::Arc& arc : operators.of(episode[at]))
      onward[arc.from] += arc.weight * future[arc.to];
    visit(Posterior{episode[at], &beliefs[at * states], future, onward});
  }
  return log_likelihood + std::log(product);
}

}  // namespace tracegap::refining
