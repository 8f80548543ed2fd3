// The way to the entries that were changed in a copy of a model.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "host/model/predictor.hpp"

namespace tracegap::estimate {

/// Pairs two models' states by their index. A state's *pull* is how much of the changed rows a
/// tester who saw the states could use in the steps left. It is only advice: where the states do
/// not correspond, it points nowhere in particular.
class Compass {
 public:
  /// Empty unless both are tables with as many states, and a few steps fit the limits. The pair
  /// must outlive it. Work is in nanoseconds, as in `Lookahead`.
  static std::optional<Compass> between(const AlignedPair& pair, u32 steps, u64 most_work,
                                        u64 max_bytes);

  /// An action's mean pull, from a belief of the first model with so many steps after this one.
  [[nodiscard]] double pull(BeliefView belief, u32 action, u32 steps_after) const;
  /// The pull that is left after it, by observation and times that one's chance.
  void pulls(BeliefView belief, u32 action, u32 steps_after, std::vector<Weighted>& pulls) const;
  /// Of either, for each entry of the belief.
  [[nodiscard]] u64 work_per_entry() const { return work_per_entry_; }

 private:
  Compass(const Dynamics& first, const Dynamics& second);

  [[nodiscard]] const std::vector<float>& level(u32 steps) const {
    return by_steps_left_[std::min<std::size_t>(steps, by_steps_left_.size() - 1)];
  }
  [[nodiscard]] float pull(u32 state, u32 action, const std::vector<float>& later) const;

  const Dynamics* dynamics_;
  u64 work_per_entry_;
  std::vector<float> changes_;  ///< By state and action: how far apart the two rows are.
  std::vector<std::vector<float>> by_steps_left_;
};

}  // namespace tracegap::estimate
