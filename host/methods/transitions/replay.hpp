#pragma once

#include "host/methods/transitions/settings.hpp"
#include "host/systems/live/live_systems.hpp"

namespace tracegap::transitions {

/// Tries a rule on fresh pairs, until it is confirmed at the settings' alpha or the budget ends.
/// The agent may be empty. Throws `Error` if the rule does not fit the systems.
Replay replay_rule(live::LiveSystems& systems, const TransitionRule& rule,
                   const CriticSettings& settings, const Agent& agent, u64 most_pairs);

}  // namespace tracegap::transitions
