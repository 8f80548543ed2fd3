// Tells whole numbers that measure something from codes, which only name things.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "host/systems/logs/log_data.hpp"

namespace tracegap::logs {

/// The number that each name spells, or NaN. Empty unless they are many.
std::vector<double> measured_numbers(std::span<const std::string> names);

/// Signs that a log's observations were numbered as they first came. Such codes grow with time, so
/// their sizes tell the logs of one system apart.
struct SignsOfCodes {
  /// New numbers pass all before them far too often, in the order of the file or its reverse. A
  /// counter and a sorted file show this too.
  bool count_up = false;
  /// Every number from the least to the greatest comes. A bounded measure may show this too.
  bool have_no_hole = false;
  /// Many episodes take turns at a range of numbers, which has none of the holes that chance would
  /// leave. This shows in any order of the file.
  bool are_handed_out = false;
};

/// `numbers` are the `measured_numbers` of its observations.
SignsOfCodes signs_of_codes(const LogData& log, std::span<const double> numbers);

}  // namespace tracegap::logs
