// Turns the example of a winning bet into a witness, with the episodes that back it.
#pragma once

#include "host/methods/recorded/walk.hpp"

namespace tracegap::recorded {

/// Also lists what each side shows there, for reports.
Witness witness_of_systems(const Sides& sides, const Continuation& at, Details& details);
Witness witness_of_actions(const Sides& sides, const Continuation& at);
Witness witness_of_stops(const Sides& sides, const Continuation& at);

}  // namespace tracegap::recorded
