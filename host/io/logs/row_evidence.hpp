// What a log's values show of how its rows were written. Both read the rows as the file has them.
#pragma once

#include <optional>

#include "host/systems/logs/log_data.hpp"

namespace tracegap::logs {

/// An action explains the change across it. `kAuto` unless one layout does so far better.
Layout layout_by_rows(const LogData& log);

/// Where only flags part the episodes: the environments that plainly take turns in the rows.
std::optional<u32> lanes_in(const LogData& log);

}  // namespace tracegap::logs
