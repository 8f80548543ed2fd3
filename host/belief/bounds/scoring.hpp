// A measure on the host: its recursion, its range, and what rounding can do to it.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "host/systems/model/accumulator.hpp"
#include "host/systems/model/align.hpp"
#include "kernels/beliefs/scorer.hpp"
#include "tracegap/exact.hpp"

namespace tracegap {

inline constexpr double kInfinite = std::numeric_limits<double>::infinity();
/// Equivalent models leave rewards near 1e-32, and real differences go down to about this.
inline constexpr double kFinest = 1e-12;

class Scoring : public kernels::beliefs::Scorer {
 public:
  using Term = kernels::beliefs::Term;

  Scoring(const AlignedPair& pair, TraceMeasure measure, double discount);

  [[nodiscard]] TraceMeasure measure() const { return measure_; }
  /// No value is greater.
  [[nodiscard]] double most() const;
  /// The value's bound where no trace's probabilities differ by more than `kTraceTolerance`.
  [[nodiscard]] double most_if_agreeing(bool proved) const;
  /// Widens bounds from a search of this depth by what `kStepError` can do to them.
  [[nodiscard]] Estimate widened(double lower, double upper, u32 depth) const;

 private:
  [[nodiscard]] double rounding_margin(double value, u32 depth) const;

  TraceMeasure measure_;
};

/// Whether the bounds are within this share of each other, with room left for `Scoring::widened`.
bool are_close(double lower, double upper, double tolerance);

/// KL came out infinite by this trace. Throws `Error` if that was only underflow.
void require_forbidden(const AlignedPair& pair, std::span<const IndexedStep> trace);

}  // namespace tracegap
