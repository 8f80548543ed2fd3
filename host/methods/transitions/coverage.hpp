#pragma once

#include <vector>

#include "host/systems/live/episode.hpp"
#include "tracegap/transitions.hpp"

namespace tracegap::transitions {

/// Adds a pair to what has been covered. A range that no finite value has reached is empty, with
/// its low end above its high one.
void cover(const live::EpisodePair& pair, const live::RowLayout& layout, bool shows_resets,
           Coverage& coverage);

/// Without the ranges that say nothing: those of names, and of a reward that is ignored.
Coverage finished(Coverage coverage, const live::RowLayout& layout, bool observes_rewards);

}  // namespace tracegap::transitions
