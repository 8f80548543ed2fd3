#include "host/io/text/lost_digits.hpp"

#include <algorithm>
#include <array>
#include <boost/container_hash/hash.hpp>
#include <charconv>
#include <limits>
#include <string>

namespace tracegap::formats {
namespace {

constexpr auto is_in_mantissa = [](char c) { return (c >= '0' && c <= '9') || c == '.'; };

/// Without the point, and the zeros at either end.
std::string significant_digits(std::string_view number) {
  std::string digits(number.begin(), std::ranges::find_if_not(number, is_in_mantissa));
  std::erase(digits, '.');
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits.erase(0, digits.find_first_not_of('0'));
}

}  // namespace

u64 lost_digits(std::string_view text) {
  std::size_t checksum = 0;
  for (auto at = text.begin(); (at = std::find_if(at, text.end(), is_in_mantissa)) != text.end();) {
    const std::string_view mantissa(at, std::find_if_not(at, text.end(), is_in_mantissa));
    at = mantissa.end();
    if (mantissa.size() <= std::numeric_limits<double>::digits10) continue;
    double value = 0;
    std::from_chars(mantissa.begin(), text.end(), value);
    std::array<char, 32> kept{};
    const char* end =
        std::to_chars(kept.begin(), kept.end(), value, std::chars_format::general).ptr;
    if (std::string_view(kept.data(), end) == mantissa) continue;
    const std::string digits = significant_digits(mantissa);
    if (digits != significant_digits(kept.data())) boost::hash_combine(checksum, digits);
  }
  return checksum;
}

}  // namespace tracegap::formats
