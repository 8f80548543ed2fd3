#pragma once

#include "host/systems/live/live_systems.hpp"
#include "host/systems/policy/controller.hpp"

namespace tracegap::live {

/// As `make_controller`, for the observations that the systems' encoder numbers, and one thread.
std::unique_ptr<Controller> live_controller(const GivenPolicy& policy, const AnySystem& first,
                                            LiveSystems& systems);

}  // namespace tracegap::live
