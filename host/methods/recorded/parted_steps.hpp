// A coarse look at the steps after histories have parted, where policies differ.
#pragma once

#include "host/methods/recorded/walk.hpp"

namespace tracegap::recorded {

/// Whether what follows one last step and action lies far apart on the two sides. Policies can
/// cause that through a hidden state, so it shows no difference, and only stands against a pass.
/// Both sides must have episodes.
bool steps_differ_grossly(const Sides& sides);

}  // namespace tracegap::recorded
