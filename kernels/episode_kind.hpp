// The kinds of episode that a back end can be made for.
#pragma once

#include <variant>

#include "kernels/episode.hpp"
#include "kernels/paper_episode.hpp"

namespace tracegap::kernels {

/// It is looked at once, when a back end is made. The default is the conditioned episode.
using EpisodeKind = std::variant<ConditionedEpisode, PaperEpisode>;

/// How many observations a tree needs beyond the systems' own.
inline u32 extra_observations(const EpisodeKind& kind) {
  return std::visit([](const auto& episode) { return episode.kExtraObservations; }, kind);
}

}  // namespace tracegap::kernels
