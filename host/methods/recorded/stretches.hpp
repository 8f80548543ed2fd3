// Holds what the gamblers won on against each side's own variation.
#pragma once

#include <span>

#include "host/methods/recorded/settings.hpp"
#include "host/methods/recorded/walk.hpp"

namespace tracegap::recorded {

/// Whether it varies between stretches of each side's episodes by enough to explain the gap. Both
/// sides must have episodes.
bool varies_within_both(const Sides& sides, std::span<const Lead> leads, u32 levels,
                        const Settings& settings);

}  // namespace tracegap::recorded
