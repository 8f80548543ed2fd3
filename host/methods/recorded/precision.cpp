#include "host/methods/recorded/precision.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <ranges>

namespace tracegap::recorded {
namespace {

constexpr u64 kMostSampledRows = 4096;
constexpr u64 kMostSampledNumbers = 400'000;
/// So few values may be all that there are, and not rounded at all.
constexpr std::ptrdiff_t kFewLevels = 16;

/// Those of its shortest spelling.
Precision digits_of(double number) {
  std::array<char, 32> text{};
  const auto spell = [&](auto value) {
    return std::to_chars(text.begin(), text.end() - 1, value, std::chars_format::scientific).ptr;
  };
  const double size = std::abs(number);
  const bool is_single = size < 1e38 && size == static_cast<float>(size);
  char* const mark =
      std::find(text.begin(), is_single ? spell(static_cast<float>(size)) : spell(size), 'e');
  const int digits = std::max(static_cast<int>(mark - text.begin()) - 1, 1);
  return {digits - 1 - static_cast<int>(std::strtol(mark + 1, nullptr, 10)), digits};
}

/// Those of bfloat16 or float16, if all the values fit them and a quarter need the last. A value
/// may be such a number, or only spell it.
int bits_of(const std::vector<double>& values) {
  const auto count_fitting = [&](int bits) {
    return std::ranges::count_if(values, [&](double value) {
      const Precision spelling{.significant = digits_of(value).significant};
      const double stored = Precision{.bits = bits}.rounded(value);
      return spelling.rounded(stored) == spelling.rounded(value);
    });
  };
  for (const int bits : {8, 11}) {
    if (count_fitting(bits) < std::ssize(values)) continue;
    const auto full = std::ssize(values) - count_fitting(bits - 1);
    if (full > kFewLevels && 4 * full > std::ssize(values)) return bits;
  }
  return Precision::kAllBits;
}

/// Rounding shows in that most values have just as many digits as the longest.
Precision precision_of(std::vector<double> values, int& most_decimals) {
  std::erase_if(values, [](double value) { return value == 0 || !std::isfinite(value); });
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  if (values.empty()) return {};
  std::vector<Precision> digits(values.size());
  std::ranges::transform(values, digits.begin(), digits_of);
  most_decimals = std::ranges::max(digits, {}, &Precision::decimals).decimals;
  const int longest = std::ranges::max(digits, {}, &Precision::significant).significant;
  const auto fixed = std::ranges::count(digits, most_decimals, &Precision::decimals);
  const auto floating = std::ranges::count(digits, longest, &Precision::significant);
  // Few enough decimals fit any such bits.
  const bool may_be_half = longest > 3 && most_decimals > 0 && 5 * fixed < 4 * std::ssize(digits);
  if (const int bits = may_be_half ? bits_of(values) : Precision::kAllBits;
      bits < Precision::kAllBits)
    return {.bits = bits};
  const auto full = std::max(fixed, floating);
  if (most_decimals < 1 || full <= kFewLevels || 2 * full < std::ssize(digits)) return {};
  return fixed >= floating ? Precision{.decimals = std::min(most_decimals, Precision::kAll)}
                           : Precision{.significant = std::min(longest, Precision::kAll)};
}

using Vectors = std::vector<std::vector<double>>;

std::vector<Precision> precisions_in(const Vectors& vectors) {
  const std::size_t width = vectors.empty() ? 0 : vectors.back().size();
  std::vector<Precision> found(width);
  std::vector<int> decimals(width);
  int shared = 0;
  for (std::size_t i = 0; i < width; ++i) {
    std::vector<double> column;
    for (const std::vector<double>& vector : vectors) {
      if (i < vector.size()) column.push_back(vector[i]);
    }
    found[i] = precision_of(std::move(column), decimals[i]);
    if (found[i].decimals < Precision::kAll) shared = std::max(shared, found[i].decimals);
  }
  // A number that takes few values was written as its neighbours were.
  for (std::size_t i = 0; i < width; ++i) {
    if (found[i] == Precision() && shared > 0 && decimals[i] <= shared) found[i].decimals = shared;
  }
  return found;
}

/// By the rule of NumPy and PyTorch, with room for the rounding.
bool may_print_with_exponents(const std::vector<double>& vector) {
  double least = HUGE_VAL;
  double most = 0;
  for (const double number : vector) {
    if (!std::isnormal(number)) continue;
    least = std::min(least, std::abs(number));
    most = std::max(most, std::abs(number));
  }
  return least <= 1e-4 || most >= 1e8 || most > 900 * least;
}

/// Where vectors were printed with so many decimals, and some of them with exponents.
std::optional<Precision> printed_precision(const Vectors& vectors) {
  Vectors plain = vectors;
  std::erase_if(plain, may_print_with_exponents);
  if (plain.size() == vectors.size() || plain.empty()) return std::nullopt;
  int decimals = 0;
  for (const Precision& each : precisions_in(plain)) {
    if (each.decimals < Precision::kAll) decimals = std::max(decimals, each.decimals);
  }
  const auto fits = [](const Vectors& some, int most_decimals, int most_significant) {
    return std::ranges::all_of(some | std::views::join, [&](double number) {
      const Precision digits = std::isnormal(number) ? digits_of(number) : Precision{0, 1};
      return digits.decimals <= most_decimals || digits.significant <= most_significant;
    });
  };
  if (decimals == 0 || fits(vectors, decimals, 0) || !fits(vectors, decimals, decimals + 1))
    return std::nullopt;
  return Precision{.decimals = decimals, .significant = decimals + 1};
}

}  // namespace

double Precision::rounded(double number) const {
  if (*this == Precision() || number == 0 || !std::isnormal(number)) return number;
  if (bits < kAllBits) {
    const int shift = bits - 1 - std::ilogb(number);
    number = std::ldexp(std::nearbyint(std::ldexp(number, shift)), -shift);
  }
  double places = decimals < kAll ? decimals : HUGE_VAL;
  if (significant < kAll)
    places = std::min(places, significant - 1 - std::floor(std::log10(std::abs(number))));
  const double scale = std::pow(10, places);
  return std::isfinite(number * scale) ? std::nearbyint(number * scale) / scale : number;
}

std::vector<Precision> precisions_of(const logs::LogSeries& series) {
  Vectors vectors;
  std::vector<double> numbers(series.numbers.size());
  const u64 rows = std::min(series.codes.size(), kMostSampledRows);
  for (u64 row = 0; row < rows && row * numbers.size() < kMostSampledNumbers; ++row) {
    if (series.is_blank(row)) continue;
    for (std::size_t i = 0; i < series.numbers.size(); ++i) numbers[i] = series.numbers[i][row];
    if (!series.is_real() && !logs::read_numbers(series.text_at(row), numbers)) return {};
    vectors.push_back(numbers);
  }
  const std::optional<Precision> printed = printed_precision(vectors);
  return printed ? std::vector(numbers.size(), *printed) : precisions_in(vectors);
}

}  // namespace tracegap::recorded
