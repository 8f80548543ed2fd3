#pragma once

#include "host/methods/transitions/features.hpp"

namespace tracegap::transitions {

/// Whether the actions on one side plainly followed what it showed. The other side replayed them.
bool actions_follow_observations(std::span<const SharedPair> pairs, u32 side,
                                 const live::RowLayout& layout);

}  // namespace tracegap::transitions
