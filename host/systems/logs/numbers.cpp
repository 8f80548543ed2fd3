#include "host/systems/logs/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace tracegap::logs {
namespace {

bool read_number(std::string_view word, std::vector<double>& numbers) {
  if (word.starts_with('+')) word.remove_prefix(1);
  double value = 0;
  const auto [stop, error] = std::from_chars(word.begin(), word.end(), value);
  numbers.push_back(value);
  return error == std::errc() && stop == word.end();
}

}  // namespace

bool read_numbers(std::string_view text, std::vector<double>& numbers) {
  numbers.clear();
  if (!text.starts_with('(') && !text.starts_with('[')) {
    if (text.find(',') == std::string_view::npos) return read_number(text, numbers);
    std::string pointed(text);
    std::ranges::replace(pointed, ',', '.');
    return read_number(pointed, numbers);
  }
  const auto is_between = [](char c) {
    return c == ',' || c == ' ' || c == '(' || c == ')' || c == '[' || c == ']' || c == '\n';
  };
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* end = std::find_if(at, text.end(), is_between);
    if (end != at && !read_number({at, end}, numbers)) return false;
    at = end == text.end() ? end : end + 1;
  }
  return !numbers.empty();
}

void Notation::see(std::string_view text) {
  const auto keep = [&](std::string& first) {
    if (first.empty()) first = text.substr(0, 40);
  };
  const std::size_t comma = text.find(',');
  if (text.starts_with('(') && comma == std::string_view::npos) keep(bracketed_);
  if (text.starts_with('(') || text.starts_with('[')) return;
  if (text.find('.') != std::string_view::npos) keep(with_point_);
  if (comma == std::string_view::npos) return;
  keep(with_comma_);
  const std::size_t first = text.find_first_not_of("+-");
  const bool may_group =
      text.size() - comma == 4 && comma > first && comma - first <= 3 && text[first] != '0';
  has_decimal_comma_ = has_decimal_comma_ || !may_group;
}

std::string Notation::doubt() const {
  if (!bracketed_.empty())
    return fmt::format("'{}' may be negative. Write it without brackets.", bracketed_);
  if (with_comma_.empty() || (has_decimal_comma_ && with_point_.empty())) return "";
  return fmt::format("'{}'{} may have its thousands marked. Save the numbers without such marks.",
                     with_comma_, has_decimal_comma_ ? " or '" + with_point_ + "'" : "");
}

}  // namespace tracegap::logs
