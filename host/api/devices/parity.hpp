#pragma once

#include "host/methods/tree/count_source.hpp"
#include "kernels/backend.hpp"
#include "kernels/episode_kind.hpp"

namespace tracegap {

struct ParityTrial {
  TreeSpec spec;
  u32 rounds;
  u64 round_episodes;
  u64 first_episode = 0;
};

/// Whether `candidate` gives the plain episode's counts in every round, while a tree grows and its
/// policy changes. `candidate` must have been made from `systems` and `kind`.
bool matches_plain_episode(kernels::Backend& candidate, const kernels::Systems& systems,
                           const kernels::EpisodeKind& kind, const ParityTrial& trial);

/// The same for two sources of the same systems.
bool counts_match(CountSource& candidate, CountSource& reference, const ParityTrial& trial);

}  // namespace tracegap
