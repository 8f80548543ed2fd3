// The times that put an episode's rows in order.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "host/io/logs/notation.hpp"
#include "host/systems/logs/dictionary.hpp"

namespace tracegap::logs {

/// Seconds since 1970 keep their nanoseconds in it, and so does a count of those.
using Time = long double;

/// Reads numbers, dates and times of day as numbers that sort as they do.
class TimeReader {
 public:
  /// In a date such as 01/02/2024, it takes the day to come first if it can.
  Time read(std::string_view text, const Location& row);
  /// Throws `InputError` if a number could be read in two ways.
  void check_notation(const Location& file) const { notation_.check(file, "time"); }

  /// Whether every such date so far can be read with its day first; and with its month first, if
  /// there was any.
  [[nodiscard]] bool may_be_day_first() const { return day_first_; }
  [[nodiscard]] bool may_be_month_first() const { return is_ambiguous_ == true && month_first_; }
  /// Whether they could all have a year of two digits first, as 24-01-31 has.
  [[nodiscard]] bool may_be_year_first() const { return is_ambiguous_ == true && year_first_; }
  /// Whether an episode with two such times, one after the other, may instead have passed midnight.
  [[nodiscard]] bool may_pass_midnight(Time earlier, Time later) const;
  /// What `read` would have given with the month first.
  static Time with_month_first(Time time);

 private:
  /// Returns the fault, or nothing.
  std::string_view learn_date(std::string_view text);

  /// Parsing a date is slow, and few differ.
  Dictionary dates_;
  std::vector<double> midnights_;
  std::vector<double> numbers_;
  Notation notation_;
  /// Whether the dates are written as 01/02/2024 is, once there is one.
  std::optional<bool> is_ambiguous_;
  bool has_times_of_day_ = false;
  bool day_first_ = true;
  bool month_first_ = true;
  bool year_first_ = true;
};

}  // namespace tracegap::logs
