#pragma once

#include <functional>

#include "host/methods/tree/settings.hpp"
#include "host/methods/tree/system_pair.hpp"
#include "host/stats/ledger.hpp"
#include "kernels/workers.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::histories {

/// For a run that has other budgets than episodes, or another test beside the tree's.
struct SharedRun {
  /// The tree's part of alpha, unless it has all. Its p-value allows for that.
  std::optional<stats::Ledger> alpha{};
  /// Of the other budgets. At 1, no more episodes can be played.
  std::function<double()> spent_share{};
  /// Whether the other test has found enough for an early stop.
  std::function<bool()> is_settled{};
};

/// Learns a policy in rounds, unless a script gives one, then evaluates it. Fills in all of the
/// result but its device and time. With `models`, which must have kept their written numbers, it
/// steers by what they predict.
Comparison run_estimator(SystemPair& systems, const TreeSettings& settings,
                         const kernels::Workers& workers, Script* script = nullptr,
                         const SharedRun& sharing = {}, const Predictors* models = nullptr);

}  // namespace tracegap::histories
