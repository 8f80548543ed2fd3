// The way to the few entries that were changed in a copy of a model. The belief search follows
// rewards, and such a change gives none until it is reached.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "host/systems/model/filter.hpp"

namespace tracegap::belief {

using Trace = std::vector<IndexedStep>;

/// Pairs two models' states by their index. A state's *pull* is how much of the changed rows a
/// tester who saw the states could use in the steps left, as in QMDP. It is only advice: where the
/// states do not correspond, it points nowhere in particular.
class DirectedTraces {
 public:
  /// Empty unless both are tables with as many states, most of whose rows are the same, and a few
  /// steps fit the limits. The systems must outlive it. Work is in nanoseconds.
  static std::optional<DirectedTraces> between(const Predictors& systems, u32 steps, u64 most_work,
                                               u64 max_bytes);

  /// Random traces that head for the changes, no two alike, for about this much work. Later calls
  /// give others.
  std::vector<Trace> draw_traces(u64 work);

 private:
  DirectedTraces(const Predictors& systems, u32 steps, std::vector<float> changes);

  [[nodiscard]] const std::vector<float>& level(u32 steps) const {
    return by_steps_left_[std::min<std::size_t>(steps, by_steps_left_.size() - 1)];
  }
  [[nodiscard]] float pull(u32 state, u32 action, const std::vector<float>& later) const;
  [[nodiscard]] u32 draw_action(BeliefView belief, u32 choices, const std::vector<float>& later);
  [[nodiscard]] u32 draw_observation(BeliefView belief, u32 action,
                                     const std::vector<float>& later);
  /// In proportion to this power of the weights, or evenly if all are 0.
  u32 draw(std::span<const Weighted> weights, int power);
  Trace draw_trace();

  const Filter* filter_;
  u32 steps_;
  bool reset_step_;
  u64 work_per_entry_;
  std::vector<float> changes_;  ///< By state and action: how far apart the two rows are.
  std::vector<std::vector<float>> by_steps_left_;
  u64 draws_ = 0;
  u64 work_ = 0;
};

}  // namespace tracegap::belief
