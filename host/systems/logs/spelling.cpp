#include "host/systems/logs/spelling.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <memory>

#include "host/core/text.hpp"

namespace tracegap::logs {
namespace {

/// From here on a float has no room for a fraction.
constexpr double kLeastWholeFloat = 0x1p23;
/// And from here on a double lacks some whole numbers.
constexpr double kLeastInexactWhole = 0x1p53;
/// A short number that ends in 0 may be a code: section 1.10 is not section 1.1.
constexpr std::size_t kLongestCode = 6;

/// A model's name need not be UTF-8, and then stays as it is.
std::string normalised(std::string_view text, int options) {
  utf8proc_uint8_t* bytes = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  return size < 0 ? std::string(text) : std::string(bytes, bytes + size);
}

bool are_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

/// A word with no point or negative exponent stays as it is: "007" and "1e3" may be names.
std::string at_single_precision(std::string_view word) {
  double value = 0;
  const auto [stop, error] = std::from_chars(word.begin(), word.end(), value);
  const double size = std::abs(value);
  if (error != std::errc() || stop != word.end() || !(size < kLeastInexactWhole) ||
      (word != "-0" && word.find_first_of(".-", 1) == std::string_view::npos))
    return std::string(word);
  if (size == std::floor(size)) return fmt::format("{}", std::llround(value));
  if (word.size() <= kLongestCode && word.ends_with('0')) return std::string(word);
  const bool fits = size >= std::numeric_limits<float>::min() && size < kLeastWholeFloat;
  return fits ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
}

}  // namespace

std::string canonical(std::string_view text) {
  if (same_but_for_case(text, "true")) return "True";
  if (same_but_for_case(text, "false")) return "False";
  const std::size_t point = text.find('.');
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  const bool is_whole = point < text.size() - 1 && are_digits(text.substr(sign, point - sign)) &&
                        text.find_first_not_of('0', point + 1) == std::string_view::npos;
  if (is_whole) return std::string(text.substr(0, point));
  const bool is_ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
  return is_ascii ? std::string(text) : normalised(text, 0);
}

std::string matching_key(std::string_view text) {
  const std::string whole = canonical(text);
  if (whole.find_first_of("([{") != 0) return at_single_precision(whole);
  std::string key;
  for (std::string_view rest = whole; !rest.empty();) {
    const std::size_t end = std::min(rest.find_first_of("()[]{},:= "), rest.size());
    key += at_single_precision(rest.substr(0, end));
    key += rest.substr(end, 1);
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return key;
}

std::string without_special_forms(std::string_view text) {
  return normalised(text, UTF8PROC_COMPAT);
}

std::string outline_of(std::string_view text) {
  std::string outline = normalised(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
  outline.erase(outline.find_last_not_of(" \t.") + 1);
  return outline.erase(0, outline.find_first_not_of(" \t"));
}

}  // namespace tracegap::logs
