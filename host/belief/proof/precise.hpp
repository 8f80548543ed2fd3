// A trace's probabilities from the files' own numbers, free of underflow and of a double's
// rounding.
#pragma once

#include <array>
#include <span>

#include "host/belief/proof/budget.hpp"
#include "host/systems/model/align.hpp"

namespace tracegap {

/// A witness takes microseconds to confirm in all but huge models, so a time limit is stretched by
/// this much for it.
inline constexpr double kSecondsToConfirm = 0.2;

struct TraceChances {
  /// Of the whole trace, scaled to sum to 1 in size. Both are 0 if neither system can show it.
  std::array<double, 2> shares;
  double gap;  ///< Between the shares, taken before they were rounded.
  /// Each system's unclipped chance of the last observation.
  std::array<double, 2> last_step;
};

/// The pair must have kept its written numbers.
TraceChances precise_chances(const AlignedPair& pair, std::span<const IndexedStep> trace,
                             Budget& budget);

}  // namespace tracegap
