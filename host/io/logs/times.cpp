#include "host/io/logs/times.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <chrono>
#include <cmath>
#include <optional>

#include "host/core/text.hpp"
#include "host/systems/logs/series.hpp"

namespace tracegap::logs {
namespace {

constexpr double kSecondsInADay = 86'400;
/// An unsure date counts this many days to a month, and months to a year, so that both fit.
constexpr double kPlaces = 32;

/// Takes the parts of a date and a time off the front of a text.
struct Scanner {
  bool take(std::string_view letters) {
    if (rest.empty() || letters.find(rest[0]) == std::string_view::npos) return false;
    rest.remove_prefix(1);
    return true;
  }

  void skip(std::string_view letters) {
    while (take(letters)) {
    }
  }

  bool take_word(std::string_view word) {
    if (!same_but_for_case(rest.substr(0, word.size()), word)) return false;
    rest.remove_prefix(word.size());
    return true;
  }

  /// -1 if there is none.
  int number() {
    unsigned short value = 0;
    const auto [stop, error] = std::from_chars(rest.begin(), rest.end(), value);
    if (error != std::errc()) return -1;
    digits = stop - rest.begin();
    rest.remove_prefix(digits);
    return value;
  }

  int month_name() {
    constexpr std::array kMonths{"jan", "feb", "mar", "apr", "may", "jun",
                                 "jul", "aug", "sep", "oct", "nov", "dec"};
    for (int month = 0; month < 12; ++month) {
      if (!take_word(kMonths[month])) continue;
      skip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
      return month + 1;
    }
    return -1;
  }

  std::string_view rest;
  std::size_t digits = 0;
};

struct Date {
  int year;
  int month;
  int day;
  /// Whether the month and the day may be the other way round.
  bool is_unsure;
};

std::optional<Date> take_date(Scanner& text) {
  std::array<int, 3> parts{};
  int named = -1;
  bool is_year_first = false;
  for (int i = 0; i < 3; ++i) {
    if (i > 0) text.skip("-/., ");
    parts[i] = text.number();
    is_year_first = is_year_first || (i == 0 && text.digits == 4);
    if (parts[i] < 0) parts[named = i] = text.month_name();
    if (parts[i] < 0 || named == 2) return std::nullopt;
  }
  if (is_year_first) return Date{parts[0], parts[1], parts[2], false};
  const int year = parts[2] + (text.digits > 2 ? 0 : parts[2] < 69 ? 2000 : 1900);
  if (named == 0) return Date{year, parts[0], parts[1], false};
  return Date{year, parts[1], parts[0], named < 0};
}

/// In seconds, less the zone's offset.
std::optional<double> take_clock(Scanner& text) {
  int hour = text.number();
  const int minute = text.take(":") ? text.number() : -1;
  double seconds = text.take(":") ? text.number() : 0;
  if (hour < 0 || minute < 0 || seconds < 0) return std::nullopt;
  if (text.take(".,")) {
    for (double unit = 0.1; !text.rest.empty() && std::isdigit(text.rest[0] & 0xff) != 0;) {
      seconds += unit * (text.rest[0] - '0');
      unit /= 10;
      text.rest.remove_prefix(1);
    }
  }
  text.skip(" ");
  if (text.take_word("am")) hour %= 12;
  if (text.take_word("pm")) hour = hour % 12 + 12;
  text.skip(" ");
  if (!text.take("Z") && !text.take_word("utc")) text.take_word("gmt");
  const int sign = text.rest.starts_with('-') ? -1 : 1;
  int offset = 0;
  if (text.take("+-")) {
    const int number = text.number();
    offset = text.digits == 4 ? number / 100 * 60 + number % 100
                              : number * 60 + (text.take(":") ? text.number() : 0);
  }
  return (hour * 60 + minute - sign * offset) * 60.0 + seconds;
}

}  // namespace

double TimeReader::read(std::string_view text) {
  u32 whole = 0;
  if (const auto [stop, error] = std::from_chars(text.begin(), text.end(), whole);
      error == std::errc() && stop == text.end()) {
    return whole;
  }
  const auto fail = [&](std::string_view fault) {
    return RowFault(
        fmt::format("the time '{}' {}. Write a number, or a date as 2024-01-31 13:45:00.",
                    printable(text.substr(0, 40)), fault));
  };
  Scanner scanner{text};
  const std::optional<Date> date = take_date(scanner);
  if (!date) scanner.rest = text;
  scanner.skip("T, ");
  const std::optional<double> clock = date && scanner.rest.empty() ? 0 : take_clock(scanner);
  if (!clock || !scanner.rest.empty()) {
    thread_local std::vector<double> numbers;
    if (read_numbers(text, numbers) && numbers.size() == 1 && std::isfinite(numbers[0]))
      return numbers[0];
    throw fail("cannot be read");
  }
  if (!date) return *clock;

  const auto [year, month, day, is_unsure] = *date;
  const auto civil = [year = year](int in_month, int on_day) {
    return std::chrono::year(year) / std::min(in_month, 13) / std::min(on_day, 32);
  };
  (is_unsure ? has_such_dates_ : has_other_dates_) = true;
  if (has_such_dates_ && has_other_dates_) throw fail("is not written as those above it are");
  day_first_ = day_first_ && civil(month, day).ok();
  month_first_ = month_first_ && is_unsure && civil(day, month).ok();
  if (!day_first_ && !month_first_) throw fail("is no date, if it is read as those above it are");
  if (!is_unsure)
    return static_cast<double>(
               std::chrono::sys_days(civil(month, day)).time_since_epoch().count()) *
               kSecondsInADay +
           *clock;
  if (*clock < 0 || *clock >= kSecondsInADay) throw fail("has a zone, and an unclear date");
  return ((year * kPlaces + month) * kPlaces + day) * kSecondsInADay + *clock;
}

double TimeReader::with_month_first(double time) {
  const double days = std::floor(time / kSecondsInADay);
  const double first = std::fmod(days, kPlaces);
  const double second = std::fmod(std::floor(days / kPlaces), kPlaces);
  return time + (first - second) * (kPlaces - 1) * kSecondsInADay;
}

}  // namespace tracegap::logs
