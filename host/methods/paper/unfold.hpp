#pragma once

#include "host/systems/model/predictor.hpp"

namespace tracegap::paper {

/// A table that behaves like the predictor for this many steps: its states are the predictor's
/// distinct ones. A free-running clone leaves the tree, so a PSR's table by node will not serve
/// it. Throws `Error` if there are too many.
Dynamics unfold(const Predictor& predictor, u32 actions, u32 steps, u64 max_bytes);

}  // namespace tracegap::paper
