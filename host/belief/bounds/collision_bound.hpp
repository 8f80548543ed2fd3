#pragma once

#include <array>
#include <functional>
#include <vector>

#include "host/belief/bounds/state_blocks.hpp"
#include "host/systems/model/predictor.hpp"
#include "kernels/workers.hpp"

namespace tracegap {

/// An upper bound on the divergence from a pair of beliefs `x` and `y` that a history leads to:
///
///     scale (1 - B²) + Σ x(s) cost₁(s) + Σ y(s) cost₂(s),    where B = Σ √(x(s) y(s)).
///
/// `Affinity` charges in full for each step's chance of going where the other model cannot. Here a
/// step pays the square of that chance, and the future counts only as far as both models show the
/// same observation. docs/method.md has the proof, in the terms used here.
class CollisionBound {
 public:
  /// It covers as many steps as its limits allow, which may be none.
  CollisionBound(const AlignedPair& pair, u32 steps, double gamma, u64 max_bytes,
                 const kernels::Workers& workers, const std::function<bool()>& keep_going);

  [[nodiscard]] bool helps(u32 steps_left) const { return steps_left < by_steps_left_.size(); }
  /// The history must have at least one step, and `steps_left` be the rest of the steps. It is
  /// infinite unless it `helps`.
  [[nodiscard]] double bound(BeliefView first, BeliefView second, u32 steps_left) const;
  [[nodiscard]] u64 bytes() const;

  struct Level {
    using Costs = std::array<float, 2>;  ///< By side, and rounded up.

    double scale;
    std::vector<Costs> costs;  ///< By state.
  };

 private:
  void work_out(const PairedDynamics& models, u32 steps, double gamma,
                const kernels::Workers& workers, WorkBudget& budget);

  std::vector<Level> by_steps_left_;
};

}  // namespace tracegap
