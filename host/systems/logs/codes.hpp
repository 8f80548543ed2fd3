// Tells whole numbers that measure something from codes, which only name things.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tracegap/log.hpp"

namespace tracegap::logs {

/// The number that each name spells, or NaN. Empty unless they are many, and too sparse to be the
/// indices of a list.
std::vector<double> measured_numbers(std::span<const std::string> names);

/// Signs that a log's observations were numbered as they first came. Such codes grow with time, so
/// their sizes tell the logs of one system apart.
struct SignsOfCodes {
  /// New numbers pass all before them far too often, in the order of the file or its reverse. A
  /// counter shows this too.
  bool count_up = false;
  /// Many episodes take turns at a range of numbers, which has none of the holes that chance would
  /// leave. This shows in any order of the file.
  bool fill_a_range = false;
};

SignsOfCodes signs_of_codes(const Log& log);

}  // namespace tracegap::logs
