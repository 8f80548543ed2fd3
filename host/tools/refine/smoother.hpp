// Where an episode was, at each step, given all that it showed.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "host/tools/refine/tables.hpp"

namespace tracegap::refining {

/// Any step may lead anywhere and show anything with this chance. So an episode that the tables
/// forbid still points at the rows to blame, and costs more than any one repair does.
inline constexpr double kLeak = 1e-16;

/// The tables as a sparse matrix for each action and symbol.
class Operators {
 public:
  struct Arc {
    u32 from;
    u32 to;
    double weight;
  };
  /// The entries whose product an arc is.
  struct Factors {
    IndexedStep step;
    u32 row;
    u32 entry;
    u32 emission_row;  ///< `kNone` in a joint row.
    u32 emission_entry;
  };

  explicit Operators(const Tables& tables);

  [[nodiscard]] u32 states() const { return states_; }
  [[nodiscard]] const std::vector<Arc>& arcs() const { return arcs_; }
  [[nodiscard]] const std::vector<Factors>& factors() const { return factors_; }
  [[nodiscard]] std::size_t index_of(const Arc& arc) const {
    return static_cast<std::size_t>(&arc - arcs_.data());
  }

  [[nodiscard]] std::span<const Arc> of(IndexedStep step) const {
    if (step.observation >= symbols_) return {};
    const std::size_t matrix = matrix_of(step);
    return {arcs_.data() + bounds_[matrix], arcs_.data() + bounds_[matrix + 1]};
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
  std::vector<Factors> factors_;
  std::vector<u32> bounds_;
};

/// The forward and backward passes. It keeps its buffers from one episode to the next.
class Smoother {
 public:
  /// An arc's posterior probability is `before[from] * weight * future[to]`, and a state's before
  /// the step is `before[state] * onward[state]`.
  struct Moment {
    IndexedStep step;
    const double* before;
    const double* future;
    const double* onward;
  };

  explicit Smoother(const Operators& operators) : operators_(operators) {}

  /// Visits the steps from the last to the first. Returns the log-likelihood.
  template <class Visit>
  double run(std::span<const IndexedStep> episode, Visit visit) {
    const std::size_t states = operators_.states();
    const double log_likelihood = filter(episode);
    future_.resize(states);
    onward_.assign(states, 1);
    double leaked = 0;
    for (std::size_t at = episode.size(); at-- > 0;) {
      const double scale = 1 / chances_[at];
      double sum = 0;
      for (std::size_t state = 0; state < states; ++state) {
        sum += future_[state] = (onward_[state] + leaked) * scale;
        onward_[state] = 0;
      }
      leaked = kLeak * sum;
      for (const Operators::Arc& arc : operators_.of(episode[at]))
        onward_[arc.from] += arc.weight * future_[arc.to];
      visit(Moment{episode[at], &beliefs_[at * states], future_.data(), onward_.data()});
    }
    return log_likelihood;
  }

 private:
  double filter(std::span<const IndexedStep> episode);

  const Operators& operators_;
  std::vector<double> beliefs_;
  std::vector<double> chances_;
  std::vector<double> future_;
  std::vector<double> onward_;
};

}  // namespace tracegap::refining
