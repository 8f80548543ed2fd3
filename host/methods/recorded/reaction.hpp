#pragma once

#include "host/methods/recorded/episodes.hpp"

namespace tracegap::recorded {

/// Whether the last observation plainly helps to foretell the next action. A replay of such actions
/// would tell a simulator from its own log.
bool actions_react(const Episodes& episodes);

}  // namespace tracegap::recorded
