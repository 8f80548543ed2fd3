#include "host/belief/proof/rational.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

namespace tracegap {
namespace {

/// About one double in a million is a fraction this simple by accident.
constexpr u64 kLargestDenominator = 100'000;
/// A decimal with fewer digits is never within rounding of such a fraction, unless equal to it.
constexpr int kFewestDigitsOfAFraction = 11;

/// Tries the convergents of the continued fraction.
std::optional<Rational> simple_fraction(double value) {
  const double size = std::abs(value);
  const auto limit = static_cast<double>(kLargestDenominator);
  std::array<u64, 2> numerators{0, 1};
  std::array<u64, 2> denominators{1, 0};
  for (double rest = size; rest <= limit; rest = 1 / (rest - std::floor(rest))) {
    const auto whole = static_cast<u64>(rest);
    numerators = {numerators[1], whole * numerators[1] + numerators[0]};
    denominators = {denominators[1], whole * denominators[1] + denominators[0]};
    if (denominators[1] > kLargestDenominator) break;
    if (static_cast<double>(numerators[1]) / static_cast<double>(denominators[1]) == size)
      return Rational{value < 0, numerators[1], denominators[1], 0};
    if (rest == std::floor(rest)) break;
  }
  return std::nullopt;
}

}  // namespace

Rational rational_of(double value) {
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.data(), text.data() + text.size(), std::abs(value),
                                  std::chars_format::scientific)
                        .ptr;
  Rational decimal{value < 0, 0, 1, 0};
  int digits = 0;
  const char* at = text.data();
  for (; at != end && *at != 'e'; ++at) {
    if (*at == '.') continue;
    decimal.numerator = 10 * decimal.numerator + static_cast<u64>(*at - '0');
    ++digits;
  }
  if (at != end) std::from_chars(at + (at[1] == '+' ? 2 : 1), end, decimal.exponent);
  decimal.exponent -= digits - 1;
  return digits < kFewestDigitsOfAFraction ? decimal : simple_fraction(value).value_or(decimal);
}

}  // namespace tracegap
