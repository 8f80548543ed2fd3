// Decides whether any trace has different probabilities in two systems.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "host/model/predictor.hpp"

namespace tracegap {

struct TraceSearchLimits {
  /// Two probabilities differ if they are more than this share of their sum apart.
  double tolerance;
  u64 max_bytes;
  u32 longest = ~u32{0};
  /// Called many times a second. Returning false ends the search unfinished.
  std::function<bool()> keep_going{};
};

struct SeparatingTrace {
  std::vector<IndexedStep> steps;
  std::array<double, 2> last_step;  ///< Each system's unclipped chance of the last observation.
  double relative_difference;       ///< Of the whole trace's probabilities.
};

struct TraceSearch {
  enum class End { kFinished, kOutOfMemory, kStopped };

  End end = End::kFinished;
  /// Of the shortest that were checked, the one whose last step differs most.
  std::optional<SeparatingTrace> found;
  u64 checked = 0;
  /// The largest relative difference that was within the tolerance.
  double largest_passed = 0;
};

/// Goes breadth first through the pairs of beliefs, and extends only those that the earlier ones do
/// not cover, since a trace's probability is linear in the belief (Schützenberger, Tzeng).
TraceSearch find_separating_trace(const Predictors& systems, const TraceSearchLimits& limits);

}  // namespace tracegap
