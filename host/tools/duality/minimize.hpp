#pragma once

#include "tracegap/duality.hpp"

namespace tracegap::duality {

/// `minimize`, without its cost.
Minimal merge_states(const Model& model, const DualityOptions& options);

}  // namespace tracegap::duality
