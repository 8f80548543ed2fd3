#include "host/io/logs/times.hpp"

#define ONLY_C_LOCALE 1
#include <date/date.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <sstream>

#include "host/systems/logs/log_data.hpp"

namespace tracegap::logs {
namespace {

constexpr double kSecondsInADay = 86'400;
constexpr std::string_view kDecimalDigits = "0123456789";

/// "5 Sept. 2024" as "5/Sep/2024/", so that a few formats cover all separators and names of months.
std::string with_slashes(std::string_view date) {
  std::string parts;
  for (std::string_view word : split(date, "-/., ")) {
    while (!word.empty()) {
      const std::size_t digits = std::min(word.find_first_not_of(kDecimalDigits), word.size());
      const std::size_t size =
          digits > 0 ? digits : std::min(word.find_first_of(kDecimalDigits), word.size());
      parts.append(word.substr(0, digits > 0 ? size : std::min<std::size_t>(size, 3))) += '/';
      word.remove_prefix(size);
    }
  }
  return parts;
}

std::optional<date::sys_days> parse_day(const std::string& text,
                                        std::initializer_list<const char*> formats) {
  for (const char* format : formats) {
    std::istringstream stream(text);
    date::sys_days day;
    if (date::from_stream(stream, format, day) && stream.peek() == EOF) return day;
  }
  return std::nullopt;
}

/// In seconds, less the zone's offset, or NaN. A library would refuse an elapsed time, such as
/// 75:30.
double parse_clock(std::string_view text) {
  const auto take = [&](std::string_view word) {
    const bool is_next = same_but_for_case(text.substr(0, word.size()), word);
    if (is_next) text.remove_prefix(word.size());
    return is_next;
  };
  // NaN if there is none.
  const auto number = [&] {
    u32 value = 0;
    const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
    text = {stop, text.end()};
    return error == std::errc() ? value : std::nan("");
  };
  double hour = number();
  const double minute = take(":") ? number() : std::nan("");
  double seconds = take(":") ? number() : 0;
  if (take(".") || take(",")) {
    for (double unit = 0.1; !text.empty() && std::isdigit(text[0] & 0xff) != 0;
         unit /= 10, text.remove_prefix(1))
      seconds += unit * (text[0] - '0');
  }
  text = trimmed(text);
  if (const bool is_pm = take("pm"); is_pm || take("am"))
    hour = std::fmod(hour, 12) + (is_pm ? 12 : 0);
  text = trimmed(text);
  if (!take("Z") && !take("utc")) take("gmt");
  double zone = 0;
  if (const double sign = take("-") ? -1 : 1; sign < 0 || take("+")) {
    const bool is_joined = text.size() == 4 && text.find(':') == std::string_view::npos;
    const double first = number();
    zone = sign * (is_joined ? first - 40 * std::floor(first / 100)
                             : first * 60 + (take(":") ? number() : 0));
  }
  return text.empty() ? (hour * 60 + minute - zone) * 60 + seconds : std::nan("");
}

bool is_day_and_month(u64 day, u64 month) {
  return day >= 1 && day <= 31 && month >= 1 && month <= 12;
}

/// A number such as 31012024 or 310120241345, with its year first. Empty if it is no such date.
std::optional<Time> unpacked_date(Time number, bool is_month_first) {
  constexpr u64 kDate = 100'000'000;
  if (number < 0 || number >= 1e17) return std::nullopt;
  u64 clock_unit = 1;
  auto digits = static_cast<u64>(number);
  for (; digits >= kDate; digits /= 100) clock_unit *= 100;
  const u64 year = digits % 10'000;
  u64 day = digits / 1'000'000;
  u64 month = digits / 10'000 % 100;
  if (is_month_first) std::swap(day, month);
  if (year < 1900 || year >= 2100 || !is_day_and_month(day, month)) return std::nullopt;
  const Time clock = number - static_cast<Time>(digits * clock_unit);
  return static_cast<Time>(year * 10'000 + month * 100 + day) + clock / clock_unit;
}

}  // namespace

Time TimeReader::see_number(Time number) {
  has_numbers_ = true;
  for (const Packing packing : {kDayFirst, kMonthFirst})
    may_pack_[packing] = may_pack_[packing] && unpacked_date(number, packing == kMonthFirst);
  if (may_pack_[kShort]) {
    const u64 front = number > 0 && number < 1e6 ? static_cast<u64>(number) / 100 : 0;
    may_pack_[kShort] =
        is_day_and_month(front / 100, front % 100) || is_day_and_month(front % 100, front / 100);
  }
  return number;
}

std::string_view TimeReader::learn_date(std::string_view text) {
  const std::string parts = with_slashes(text);
  const bool is_year_first = parts.find('/') == 4;
  const auto plain = is_year_first
                         ? parse_day(parts, {"%Y/%m/%d/", "%Y/%b/%d/"})
                         : parse_day(parts, {"%b/%d/%y/", "%b/%d/%Y/", "%d/%b/%y/", "%d/%b/%Y/"});
  const auto day_first = plain ? plain : parse_day(parts, {"%d/%m/%y/", "%d/%m/%Y/"});
  const auto month_first = parse_day(parts, {"%m/%d/%y/", "%m/%d/%Y/"});
  const auto day = day_first ? day_first : month_first;
  if (!day) return "cannot be read";
  if (std::exchange(is_ambiguous_, !plain) == plain.has_value())
    return "is not written as those above it are";
  year_first_ = year_first_ && parts.size() == 9 && parse_day(parts, {"%y/%m/%d/"});
  day_first_ = day_first_ && day_first;
  month_first_ = month_first_ && month_first;
  midnights_.push_back(day->time_since_epoch().count() * kSecondsInADay);
  return day_first_ || month_first_ ? "" : "is no date, if it is read as those above it are";
}

Time TimeReader::read(std::string_view text, const Location& row) {
  std::int64_t whole = 0;
  if (const auto read = std::from_chars(text.begin(), text.end(), whole);
      read.ec == std::errc() && read.ptr == text.end()) {
    notation_.see(text);
    return see_number(whole);
  }
  const std::size_t colon = text.find(':');
  const bool has_clock = colon != std::string_view::npos;
  if (!has_clock && read_numbers(text, numbers_) && numbers_.size() == 1 &&
      std::isfinite(numbers_[0])) {
    notation_.see(text);
    // Reading all the digits is slow, and a double holds so many.
    Time exact = numbers_[0];
    if (text.size() > std::numeric_limits<double>::digits10 && text.find(',') == std::string::npos)
      std::from_chars(text.begin(), text.end(), exact);
    return see_number(exact);
  }
  const auto fail = [&](std::string_view fault) {
    row.fail("the time '{}' {}. Write a number, or a date as 2024-01-31 13:45:00.",
             printable(text.substr(0, 40)), fault);
  };
  std::string_view date = text.substr(0, colon);
  if (has_clock) date = date.substr(0, date.find_last_not_of(kDecimalDigits) + 1);
  const double clock = has_clock ? parse_clock(text.substr(date.size())) : 0;
  if (std::isnan(clock)) fail("cannot be read");
  date = date.substr(0, date.find_last_not_of("T, ") + 1);
  if (has_clock && date.empty()) {
    has_times_of_day_ = true;
    return clock;
  }
  // As pandas and Python write a time that has passed.
  if (const auto days = to_count(date.substr(0, date.rfind(" day"))); days && date.back() > '9')
    return Time{kSecondsInADay} * *days + clock;
  const u32 day = dates_.intern(date);
  if (const std::string_view fault = day == midnights_.size() ? learn_date(date) : "";
      !fault.empty())
    fail(fault);
  if (is_ambiguous_ == true && (clock < 0 || clock >= kSecondsInADay))
    fail("has a zone, and an unclear date");
  return Time{midnights_[day]} + clock;
}

bool TimeReader::may_pass_midnight(Time earlier, Time later) const {
  return has_times_of_day_ && later < kSecondsInADay && later - earlier > kSecondsInADay / 2;
}

Time TimeReader::with_day_first(Time time) const {
  return are_packed() ? unpacked_date(time, false).value_or(time) : time;
}

Time TimeReader::with_month_first(Time time) const {
  if (are_packed()) return unpacked_date(time, true).value_or(time);
  const date::sys_days day{date::days(static_cast<int>(std::floor(time / kSecondsInADay)))};
  const date::year_month_day read{day};
  const auto swapped =
      read.year() / date::month(unsigned{read.day()}) / date::day(unsigned{read.month()});
  // A day past the 12th was read with its month first already.
  return swapped.ok() ? time + (date::sys_days(swapped) - day).count() * kSecondsInADay : time;
}

}  // namespace tracegap::logs
