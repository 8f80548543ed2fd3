// Samples two systems until their divergence is shown to be below a threshold, or above it.
#pragma once

#include <functional>

#include "host/closeness/tree_bounds.hpp"
#include "host/tree/system_pair.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::closeness {

struct Terms {
  double within;
  Risks risks;
  /// Bounds that are known already.
  Interval known{0, kMostDivergence};
  /// Whether to stop once the budget cannot show the divergence to be below.
  bool may_give_up = true;
  /// Of any other budgets than episodes. At 1, no more can be played.
  std::function<double()> spent_share{};
};

struct Certificate {
  /// With all but its device and time. Its estimate holds both bounds.
  Comparison result;
  bool gave_up = false;
};

Verdict verdict_for(const Interval& divergence, double within);

/// Under a script, the divergence is that of its policy.
Certificate certify(SystemPair& systems, const CompareOptions& options, const Terms& terms,
                    const kernels::Workers& workers, Script* script = nullptr);

}  // namespace tracegap::closeness
