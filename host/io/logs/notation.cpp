#include "host/io/logs/notation.hpp"

#include <algorithm>

namespace tracegap::logs {

bool Notation::see(std::string_view text) {
  const auto keep = [text](std::string& first) {
    if (first.empty()) first = text.substr(0, 40);
    return true;
  };
  if (text.starts_with('(') && text.ends_with(')') && to_number(text.substr(1, text.size() - 2)))
    return keep(bracketed_);
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto* mark = std::ranges::find_if_not(text, is_digit);
  has_bare_whole_ = has_bare_whole_ || mark == text.end();
  if (mark == text.end()) return true;
  const auto* next = std::find_if_not(mark + 1, text.end(), is_digit);
  const bool may_group =
      mark - text.begin() <= 3 && text[0] > '0' && is_digit(text[0]) && next - mark == 4;
  if (next == text.end() && (*mark == '.' || *mark == ',')) {
    Mark& seen = *mark == '.' ? point_ : comma_;
    has_padded_point_ = has_padded_point_ || (may_group && *mark == '.' && text.back() == '0');
    seen.is_decimal = seen.is_decimal || !may_group;
    return !may_group || keep(seen.may_group);
  }
  // Points alone make an address or a version.
  return may_group && text.find_first_not_of("0123456789.,' \u00a0\u202f") == std::string::npos &&
         text.find_first_not_of("0123456789.") != std::string::npos && keep(grouped_);
}

void Notation::check(const Location& file, std::string_view what) const {
  file.check(bracketed_.empty(), "the {} '{}' may be negative. Write it without brackets.", what,
             bracketed_);
  const bool is_comma_clear = comma_.is_decimal && !point_.is_decimal;
  const bool is_point_clear =
      point_.is_decimal || !(comma_.is_decimal || (has_bare_whole_ && has_padded_point_));
  for (const std::string& number :
       {grouped_, is_comma_clear ? "" : comma_.may_group, is_point_clear ? "" : point_.may_group}) {
    file.check(number.empty(),
               "the {} '{}' may have its thousands marked. Save the numbers without such marks.",
               what, number);
  }
}

}  // namespace tracegap::logs
