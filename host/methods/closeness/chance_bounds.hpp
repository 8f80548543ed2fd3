// Bounds on the two systems' chances of each observation at one edge, which hold at all times.
//
// For one observation, the Krichevsky-Trofimov mixture of each system's counts, over their
// likelihood at the true chance, is a martingale, and so is the product of the two. By Ville's
// inequality it ever passes 1 / level with at most that chance. An observation's level is the
// edge's times its true mean chance, so the levels add up to the edge's own over any alphabet.
#pragma once

#include <array>

#include "host/methods/tree/tree.hpp"

namespace tracegap::closeness {

struct BoundPair {
  double low;
  double high;
};

struct ChanceBounds {
  std::array<BoundPair, 2> chance;
  /// Of the distance between the two.
  BoundPair gap;
  /// A lower bound on their mean. It is 0 for an observation that is too rare to have one, and so
  /// are the other low ends.
  double least_mean;
};

class EdgeConfidence {
 public:
  /// Both systems must have visits. Some bound ever fails with a chance of at most exp(-surprise).
  EdgeConfidence(const Totals& visits, double surprise);

  /// Zeros give the bounds of every observation that has not been seen.
  [[nodiscard]] ChanceBounds of(const Totals& seen) const;

  /// Bounds the mean of the two systems' chances of a set of observations, which they showed this
  /// often. The set's level is exp(-`cost`) of the edge's.
  [[nodiscard]] double most_mass(const Totals& seen, double cost) const;

 private:
  std::array<double, 2> visits_;
  double surprise_;  ///< With the most by which the mixtures fall short of the best fit.
};

}  // namespace tracegap::closeness
