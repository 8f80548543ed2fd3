// Follows one system's belief down the tree, for the crowd sampler.
#pragma once

#include <vector>

#include "host/model/predictor.hpp"

namespace tracegap {

/// Gives what the system's `Predictor` would, but is several times as quick on a table with few
/// observations, and may leave a belief unsorted. Threads may share one.
class Filter {
 public:
  /// About how many nanoseconds each entry of a belief costs. Crowds are dealt where that pays, so
  /// these follow from the system alone, and are never measured.
  struct Costs {
    double predict = 0;
    double advance = 0;
  };

  /// Both must outlive the filter.
  Filter(const System& system, const Predictor& predictor);

  /// Nothing for a PSR, whose episodes need its beliefs too.
  [[nodiscard]] static Costs costs_of(const System& system);

  [[nodiscard]] const Costs& costs() const { return costs_; }
  [[nodiscard]] BeliefView start() const { return predictor_.start(); }
  void predict(BeliefView belief, u32 action, std::vector<Weighted>& chances) const;
  void advance(BeliefView belief, const IndexedStep& step, Belief& next) const;

 private:
  void add_shown(BeliefView belief, u32 action, double* sums) const;

  const Predictor& predictor_;
  Costs costs_;
  /// The rest is set only for the quick way.
  const Dynamics* dynamics_ = nullptr;
  u32 width_ = 0;  ///< The observations, rounded up to whole blocks.
  /// What each action shows from each state: dense rows, or where most would be zeros, sparse ones.
  std::vector<double> shown_;
  Rows<Weighted> sparse_shown_;
  std::vector<double> emitted_;  ///< By observation and emission.
};

}  // namespace tracegap
