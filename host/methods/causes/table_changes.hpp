// The entries in which two models with the same states differ, and what each does.
#pragma once

#include <functional>

#include "host/systems/model/align.hpp"
#include "tracegap/diff.hpp"

namespace tracegap::explanation {

/// What the proof and the search have found.
struct KnownDifference {
  bool are_equivalent;
  /// The best tester, and its divergence if that is known.
  std::span<const Policy::Node> policy;
  std::optional<double> divergence;
  /// Shares are of its last step's gap where the tester shows nothing. It may be empty.
  std::span<const IndexedStep> witness;
};

/// The shares have half of each limit, and the search for harmless rows the rest.
struct Effort {
  double seconds;
  /// As a `WorkBudget` counts it.
  double work;
  u64 max_bytes;
};

/// Empty unless the models' states have the same names.
std::optional<TableChanges> table_changes(const Model& first, const Model& second,
                                          const AlignedPair& pair, const Matching& matching,
                                          double gamma, const KnownDifference& known,
                                          const Effort& effort,
                                          const std::function<bool()>& keep_going);

}  // namespace tracegap::explanation
