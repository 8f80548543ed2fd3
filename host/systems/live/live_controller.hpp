#pragma once

#include <memory>

#include "host/systems/live/live_systems.hpp"
#include "host/systems/policy/controller.hpp"

namespace tracegap::live {

/// As `make_controller`, for the observations that the systems' encoder numbers.
std::unique_ptr<Controller> live_controller(const GivenPolicy& policy, const AnySystem& first,
                                            const LiveSystems& systems);

}  // namespace tracegap::live
