#pragma once

#include <string>

#include "host/methods/transitions/settings.hpp"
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
IndependenceCheck check_independence(live::LiveSystems& systems, const Settings& settings,
                                     u64 steps, u64 most_runs, const Agent& agent = {});

}  // namespace tracegap::transitions
