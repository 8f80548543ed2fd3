#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

#include "host/core/plain_text.hpp"
#include "tracegap/error.hpp"

namespace tracegap {

/// A place in an input file. Every reader's errors, which are `InputError`s, and its notes begin
/// with one. A message quotes a user's word as `{:.40}`, since it may be very long.
struct Location {
  std::string_view file;
  /// 0 for the file as a whole.
  u64 line = 0;

  [[nodiscard]] Location at(u64 other_line) const { return {file, other_line}; }

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) const {
    throw InputError(std::string(file), line,
                     fmt::vformat(message, fmt::make_format_args(args...)));
  }

  template <class... Args>
  void check(bool holds, fmt::format_string<Args...> message, Args&&... args) const {
    if (!holds) fail(message, std::forward<Args>(args)...);
  }

  template <class... Args>
  [[nodiscard]] std::string note(fmt::format_string<Args...> text, Args&&... args) const {
    return InputError(std::string(file), line, fmt::format(text, std::forward<Args>(args)...))
        .what();
  }

  void check_limit(u64 count, u64 limit, std::string_view what,
                   std::string_view remedy = "Use a smaller model") const {
    check(count <= limit, "this passes the limit of {} {}. {}.", limit, what, remedy);
  }

  [[nodiscard]] double read_number(std::string_view word, bool may_be_fraction = false) const {
    if (const auto value = may_be_fraction ? to_fraction(word) : to_number(word)) return *value;
    fail("{}", not_a_number(word));
  }

  [[nodiscard]] u64 read_count(std::string_view word) const {
    if (const auto value = to_count(word)) return *value;
    fail("'{:.40}' is not a whole number. Write one there.", word);
  }

  [[nodiscard]] double as_probability(double number) const {
    check(is_probability(number), "{} is not a probability. Write a number from 0 to 1.", number);
    return number < 0 ? 0 : number;
  }
};

}  // namespace tracegap
