// Numbers that sum up an episode, to hold a side's episodes against each other.
#pragma once

#include <array>
#include <vector>

#include "host/methods/transitions/features.hpp"
#include "host/stats/dependence.hpp"

namespace tracegap::transitions {

/// The most transitions, on each side, that `episode_statistics` should be given.
u64 most_transitions_to_sum_up(const live::RowLayout& layout, u64 max_bytes);

/// What the critics bet on, as means over each episode: values, symbols, and the moments of the
/// residuals from a smooth model. That model is fitted to all alike, whatever their order. An
/// episode that was never played is left out.
std::vector<stats::Contrast> episode_statistics(const live::RowLayout& layout,
                                                live::Tolerance tolerance,
                                                std::vector<SharedPair> pairs, u64 seed);

}  // namespace tracegap::transitions
