// Samples two systems until they are shown to be close, or not to be.
#pragma once

#include <functional>

#include "host/methods/closeness/tree_bounds.hpp"
#include "host/methods/tree/settings.hpp"
#include "host/methods/tree/system_pair.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::closeness {

/// Bounds on the two measures that closeness goes by.
struct KnownBounds {
  BoundPair divergence{0, kMostDivergence};
  /// The total variation of whole traces. The divergence alone is tiny wherever observations are
  /// spread thin, however the systems differ.
  BoundPair variation{0, 1};
};

struct Requirement {
  double within;
  Risks risks;
  /// Bounds that are known already.
  KnownBounds known{};
  /// Whether to stop once the budget cannot show closeness.
  bool may_give_up = true;
  /// Of any other budgets than episodes. At 1, no more can be played.
  std::function<double()> spent_share{};
};

struct Certificate {
  /// With all but its device and time. Its estimate holds both bounds.
  Comparison result;
  bool gave_up = false;
};

/// Close systems have a divergence below `within`, and a variation below its square root.
Verdict verdict_for(const KnownBounds& known, double within);

/// Under a script, the divergence is that of its policy.
Certificate certify(SystemPair& systems, const TreeSettings& settings,
                    const Requirement& requirement, const kernels::Workers& workers,
                    Script* script = nullptr);

}  // namespace tracegap::closeness
