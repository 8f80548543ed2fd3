#pragma once

#include "tracegap/simulator.hpp"

namespace tracegap {

/// For a system of any kind: its name, its actions, and what it shows.
Simulator::Description description_of(const AnySystem& system);

}  // namespace tracegap
