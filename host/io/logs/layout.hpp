// Whether a row's observation came before its action or after it.
#pragma once

#include <functional>

#include "host/core/location.hpp"
#include "host/systems/logs/log_data.hpp"

namespace tracegap::logs {

/// What the user, or else the header, says of a log whose rows do not show it.
struct LayoutClue {
  Layout layout = Layout::kAuto;
  /// Whether it rests on no more than the order of the columns.
  bool is_weak = false;
  bool is_given = false;
  /// With the flags of RLDS and Dreamer, an episode's first or last row only pads its action.
  bool marks_first = false;
  bool marks_last = false;
};

/// Gives each row the observation that followed its action. The actions and rewards must have a
/// blank row after the last episode's. Throws `InputError`.
void settle_layout(LogData& log, LayoutClue clue, const std::function<Location(u32 row)>& at_row);

}  // namespace tracegap::logs
