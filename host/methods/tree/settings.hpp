#pragma once

#include <algorithm>
#include <functional>

#include "kernels/portability.hpp"
#include "tracegap/compare.hpp"

namespace tracegap {

/// What a method on the tree of histories is told. Each means what the option of its name does.
struct TreeSettings {
  u32 horizon;
  double gamma;
  u64 episodes;
  double alpha;
  u64 seed;
  bool early_stop;
  u64 max_memory;
  std::function<bool(const Progress&)> on_progress;

  [[nodiscard]] bool goes_on(const Progress& progress) const {
    return !on_progress || on_progress(progress);
  }

  /// The other half of the memory is for a round's lists, the threads' buffers, the sampler's
  /// caches and the program.
  [[nodiscard]] u64 tree_bytes() const { return max_memory / 2; }

  /// The episodes that the whole run is expected to have, after `spent`. Any other budgets give the
  /// share of them that is gone, and at 1 no more can be played.
  [[nodiscard]] u64 expected_episodes(u64 spent, const std::function<double()>& spent_share) const {
    const double share = spent_share ? spent_share() : 0;
    if (share >= 1) return spent;
    if (share <= 0 || spent == 0) return episodes;
    return static_cast<u64>(
        std::min(static_cast<double>(spent) / share + 1, static_cast<double>(episodes)));
  }
};

}  // namespace tracegap
