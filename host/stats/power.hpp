// Whether a run could have found a gross difference: an observation that one side shows nine times
// in ten, and the other once. A run that could not is no pass.
#pragma once

#include <cmath>

namespace tracegap::stats {

inline constexpr double kGrossChance = 0.9;

/// The log wealth that so many draws of each side would be expected to win.
inline double gross_evidence(double first, double second) {
  if (first == 0 || second == 0) return 0;
  const auto entropy = [](double p) { return -p * std::log(p) - (1 - p) * std::log1p(-p); };
  const double pooled = std::lerp(1 - kGrossChance, kGrossChance, first / (first + second));
  return (first + second - 1) * (entropy(pooled) - entropy(kGrossChance));
}

/// The same where the other side's chances are known.
inline double gross_evidence(double draws) {
  return draws * (2 * kGrossChance - 1) * std::log(kGrossChance / (1 - kGrossChance));
}

}  // namespace tracegap::stats
