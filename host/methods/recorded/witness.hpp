// Turns a place where a gambler won into a witness, with the episodes that back it.
#pragma once

#include "host/methods/recorded/walk.hpp"

namespace tracegap::recorded {

/// Also lists what each side shows there, for reports.
Witness witness_of_systems(const Sides& sides, const Place& place, Details& details);
Witness witness_of_actions(const Sides& sides, const Place& place);
Witness witness_of_stops(const Sides& sides, const Place& place);

}  // namespace tracegap::recorded
