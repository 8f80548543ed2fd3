#pragma once

#include "host/methods/transitions/rounds.hpp"
#include "host/methods/transitions/settings.hpp"

namespace tracegap::transitions {

/// Tries a rule on fresh pairs, until it is confirmed at the options' alpha or the budget ends.
/// Throws `Error` if it does not fit the systems.
Replay replay_rule(live::LiveSystems& systems, const TransitionRule& rule, const Settings& settings,
                   Rounds::Plan plan, u64 most_pairs);

}  // namespace tracegap::transitions
