#pragma once

#include <functional>

#include "host/estimate/tree.hpp"
#include "kernels/backend.hpp"

namespace tracegap {

struct ParityTrial {
  estimate::TreeShape shape;
  u32 rounds;
  u64 round_episodes;
  u64 first_episode = 0;
  /// Readies a back end for the tree, where a system's table grows with it.
  std::function<void(const estimate::Tree&, kernels::Backend&)> prepare{};
};

/// Whether `candidate` gives the plain episode's counts in every round, while a tree grows and its
/// policy changes. `candidate` must have been made from `systems`.
bool matches_plain_episode(kernels::Backend& candidate, const kernels::Systems& systems,
                           const ParityTrial& trial);

}  // namespace tracegap
