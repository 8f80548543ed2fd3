// The times that put an episode's rows in order.
#pragma once

#include <string_view>

namespace tracegap::logs {

/// Reads numbers, dates and times of day as numbers that sort as they do.
class TimeReader {
 public:
  /// Throws `RowFault`. In a date such as 01/02/2024, it takes the day to come first.
  double read(std::string_view text);

  /// Whether every such date so far can be read with its day first; and with its month first, if
  /// there was any.
  [[nodiscard]] bool may_be_day_first() const { return day_first_; }
  [[nodiscard]] bool may_be_month_first() const { return has_such_dates_ && month_first_; }
  /// What `read` would have given with the month first.
  static double with_month_first(double time);

 private:
  bool has_such_dates_ = false;
  bool has_other_dates_ = false;
  bool day_first_ = true;
  bool month_first_ = true;
};

}  // namespace tracegap::logs
