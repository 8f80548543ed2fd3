// Checks of what the tests of recorded episodes take for granted.
#pragma once

#include <span>

#include "host/methods/recorded/walk.hpp"

namespace tracegap::recorded {

/// Whether the last observation plainly helps to foretell the next action. A replay of such actions
/// would tell a simulator from its own log. The `known` bits of its token are taken as given.
bool actions_react(const Episodes& episodes, Token known = 0);

/// Whether one side's episodes are plainly the longer.
bool lengths_differ(const Sides& sides);

/// Whether what the winners bet on varies between stretches of each side's episodes by enough to
/// explain the gap. Both sides must have episodes.
bool varies_within_both(const Sides& sides, std::span<const BetResult::Winner> winners,
                        const RecordedSettings& settings);
bool varies_within_both(const CaseSample& sample, const TraitTest& test,
                        const RecordedSettings& settings);

}  // namespace tracegap::recorded
