#pragma once

#include "host/systems/live/episode.hpp"

namespace tracegap::live {

/// Plays one episode as the tester says. Both must outlive it. Simulators that run testers
/// themselves must do just as this does, in single precision too, or the two sides would be tested
/// differently.
Actor actor_for(const Tester& tester, const RowLayout& layout);

}  // namespace tracegap::live
