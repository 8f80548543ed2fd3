// The times that put an episode's rows in order.
#pragma once

#include <array>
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
  /// there was any. Numbers such as 31012024 count, if all are such.
  [[nodiscard]] bool may_be_day_first() const {
    return are_packed() ? may_pack_[kDayFirst] : day_first_;
  }
  [[nodiscard]] bool may_be_month_first() const {
    return are_packed() ? may_pack_[kMonthFirst] : is_ambiguous_ == true && month_first_;
  }
  /// Whether the times that were read may yet turn out to have another order.
  [[nodiscard]] bool may_be_reread() const { return are_packed() || may_be_month_first(); }
  /// Whether they could all have a year of two digits first, as 24-01-31 has, or last.
  [[nodiscard]] bool may_have_year_at_either_end() const {
    return (is_ambiguous_ == true && year_first_) || (has_numbers_ && may_pack_[kShort]);
  }
  /// Whether an episode with two such times, one after the other, may instead have passed midnight.
  [[nodiscard]] bool may_pass_midnight(Time earlier, Time later) const;
  /// What `read` gave, as it sorts with the day first or with the month first.
  [[nodiscard]] Time with_day_first(Time time) const;
  [[nodiscard]] Time with_month_first(Time time) const;

 private:
  /// As 31012024, as 01312024, and as either with a year of two digits.
  enum Packing : std::size_t { kDayFirst, kMonthFirst, kShort };

  [[nodiscard]] bool are_packed() const {
    return has_numbers_ && (may_pack_[kDayFirst] || may_pack_[kMonthFirst]);
  }
  Time see_number(Time number);
  /// Returns the fault, or nothing.
  std::string_view learn_date(std::string_view text);

  /// Parsing a date is slow, and few differ.
  Dictionary dates_;
  std::vector<double> midnights_;
  std::vector<double> numbers_;
  Notation notation_;
  /// Whether the dates are written as 01/02/2024 is, once there is one.
  std::optional<bool> is_ambiguous_;
  bool has_numbers_ = false;
  std::array<bool, 3> may_pack_{true, true, true};
  bool has_times_of_day_ = false;
  bool day_first_ = true;
  bool month_first_ = true;
  bool year_first_ = true;
};

}  // namespace tracegap::logs
