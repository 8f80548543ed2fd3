#pragma once

#include <functional>
#include <vector>

#include "host/belief/bounds/scoring.hpp"
#include "host/belief/proof/work_budget.hpp"
#include "host/systems/model/predictor.hpp"

namespace tracegap {

/// An upper bound on the value of a pair of beliefs, for two models whose states pair off by index.
/// The divergence is at most 2 (1 - B²), where B is the Bhattacharyya coefficient of the two laws
/// of traces, and total variation has a like bound. B is at least that of the laws of traces *with*
/// their hidden states, which dynamic programming gives for the worst tester. KL is at most theirs
/// too. Between a model and a slightly changed copy this is far below the general bound.
class Affinity {
 public:
  /// It covers as many steps as its limits allow, which may be none.
  Affinity(const AlignedPair& pair, TraceMeasure measure, u32 steps, u64 max_bytes,
           const std::function<bool()>& keep_going);

  [[nodiscard]] bool helps(u32 steps_left) const { return steps_left < by_steps_left_.size(); }
  /// Infinite unless it `helps`.
  [[nodiscard]] double bound(BeliefView first, BeliefView second, double odds,
                             u32 steps_left) const;
  [[nodiscard]] u64 bytes() const;

 private:
  void work_out(const Dynamics& first, const Dynamics& second, u32 steps, WorkBudget& budget);

  TraceMeasure measure_;
  /// From each state, the most KL, or the most of -B.
  std::vector<std::vector<double>> by_steps_left_;
};

/// The most that any step can add to KL, whatever the beliefs. It is often infinite.
double most_kl_of_a_step(const AlignedPair& pair);

}  // namespace tracegap
