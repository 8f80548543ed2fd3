#include "host/core/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <cmath>

namespace tracegap {
namespace {

char lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string lowered(text);
  std::ranges::transform(lowered, lowered.begin(), lower);
  return lowered;
}

bool same_but_for_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::string list_names(std::span<const std::string> names) {
  constexpr std::size_t kShown = 12;
  if (names.empty()) return "none";
  const auto shown = names.first(std::min(kShown, names.size()));
  std::string list = fmt::format("{}", fmt::join(shown, ", "));
  if (names.size() > kShown) list += fmt::format(" and {} more", names.size() - kShown);
  return list;
}

std::string_view trimmed(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (std::size_t begin = text.find_first_not_of(separators); begin != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, begin);
    pieces.push_back(text.substr(begin, end - begin));
    begin = text.find_first_not_of(separators, end);
  }
  return pieces;
}

std::optional<double> to_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || stop != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::string grouped(std::uint64_t number) {
  return fmt::format("{}", fmt::group_digits(number));
}

std::string percent_text(double share) {
  const double nearest = std::min(share, 1 - share);
  return fmt::format("{:.{}f}%", 100 * share,
                     nearest > 0 ? std::max(static_cast<int>(-std::log10(nearest * 10)), 0) : 0);
}

std::string printable(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::string shown;
  for (auto at = text.begin(); at != text.end();) {
    const auto begin = at;
    utf::code_point code = utf::utf_traits<char>::decode(at, text.end());
    if (!utf::is_valid_codepoint(code)) {
      at = begin + 1;
      code = static_cast<unsigned char>(*begin);
    }
    // After the C0 and C1 controls come those that break a line or reverse its direction.
    const bool steers = code < 0x20 || (code >= 0x7f && code < 0xa0) ||
                        (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    shown += steers ? fmt::format("\\u{:04x}", code) : std::string(begin, at);
  }
  return shown;
}

bool one_letter_apart(std::string_view a, std::string_view b) {
  for (; !a.empty() && b.starts_with(a.front()); b.remove_prefix(1)) a.remove_prefix(1);
  for (; !a.empty() && b.ends_with(a.back()); b.remove_suffix(1)) a.remove_suffix(1);
  const bool is_swap = a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0];
  return is_swap || std::max(a.size(), b.size()) == 1;
}

}  // namespace tracegap
