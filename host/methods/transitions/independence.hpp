#pragma once

#include <string>

#include "host/methods/transitions/features.hpp"
#include "host/methods/transitions/reference.hpp"
#include "host/methods/transitions/settings.hpp"
#include "host/stats/dependence.hpp"
#include "host/systems/live/live_systems.hpp"

namespace tracegap::transitions {

struct IndependenceCheck {
  /// Why a difference cannot be trusted. Empty if it can.
  std::string doubt;
  /// The episodes that the check ran, on both sides together.
  u64 runs = 0;
};

/// For after a difference is found. A simulator that keeps something from one episode to the next,
/// or from when it was made, differs from its own twin. So each side plays fresh episodes in
/// stretches, on new instances where it can make them. If both vary within themselves, only a gap
/// that dwarfs that is trusted.
///
/// It takes about `steps` on a side, and several times that if the side seems to vary, within the
/// run's budget and `most_runs`. It acts at random, or by the agent if there is one.
IndependenceCheck check_independence(live::LiveSystems& systems, const CriticSettings& settings,
                                     u64 steps, u64 most_runs, const Agent& agent = {});

/// In its place, where a reference has told the sides apart in these pairs. What the restored side
/// keeps or draws once would show in its own misses, so only a few short episodes of new instances
/// are needed. Empty if the reference misses too many of its own steps to say.
std::optional<IndependenceCheck> check_by_reference(live::LiveSystems& systems,
                                                    const CriticSettings& settings,
                                                    Reference& reference,
                                                    std::span<const SharedPair> pairs);

/// The most transitions, on each side, that `episode_statistics` should be given.
u64 most_transitions_to_sum_up(const live::RowLayout& layout, u64 max_bytes);

/// What the critics bet on, as means over each episode: values, symbols, and the moments of the
/// residuals from a smooth model. That model is fitted to all alike, whatever their order. An
/// episode that was never played is left out.
std::vector<stats::Contrast> episode_statistics(const live::RowLayout& layout,
                                                live::Tolerance tolerance,
                                                std::vector<SharedPair> pairs, u64 seed);

}  // namespace tracegap::transitions
