// The test of histories, on sides that may still be growing.
#pragma once

#include <optional>

#include "host/methods/recorded/cases.hpp"
#include "host/methods/recorded/critic.hpp"

namespace tracegap::recorded {

/// Histories soon part where episodes are long or observations many. Where the tree has compared
/// under this share of the steps, or of the episodes' ends, the rest gets another look.
inline constexpr double kShareThatNeedsHelp = 0.5;

struct TreePlan {
  /// Null unless a side is one.
  const Model* model;
  stats::Ledger alpha;
  /// Whether a difference is to be held against each side's own variation.
  bool checks_independence;
};

/// By default, that of a tree which did not run.
struct TreeReading {
  bool could_have_found = false;
  /// As in a `WalkResult`. The least allows for the walk with rewards too.
  double share_compared = 1;
  double least_share = 1;
  /// Whether a recording's actions plainly depend on what was seen. Asked only where a simulator
  /// might replay them.
  bool reacts = false;
  /// Whether the actions plainly differ or react, so that only a gross difference is sought in the
  /// steps that were not compared, and one is there.
  bool rest_differs_grossly = false;
  /// Whether the sides stop recording by different rules, which would mislead the critic.
  bool stop_apart = false;
  bool is_cut_short = false;
  bool varies_within_both = false;
  /// Whether the difference is gone once the rewards that a policy may have seen are allowed for.
  bool may_rest_on_rewards = false;
  /// Of two recordings with no actions.
  CaseSample cases{};
};

/// Fills in the result and `logs`. It gives nothing if a sampler turns out to give real numbers.
std::optional<TreeReading> run_tree(const Recordings& recordings, const TreePlan& plan,
                                    const RecordedSettings& settings, RunContext& context,
                                    Comparison& result, LogComparison& logs);

}  // namespace tracegap::recorded
