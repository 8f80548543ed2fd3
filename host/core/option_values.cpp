#include "host/core/option_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

#include "host/core/text.hpp"
#include "tracegap/error.hpp"
#include "tracegap/option.hpp"

namespace tracegap {
namespace {

template <class Number>
std::optional<Number> whole_text_as(std::string_view text) {
  Number value{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

[[noreturn]] void refuse(const std::string& option, std::string_view wanted,
                         const std::string& text) {
  throw Error(fmt::format("{} needs {}, not '{}'.", option, wanted, text));
}

}  // namespace

double parse_real(const std::string& option, const std::string& text) {
  const auto value = whole_text_as<double>(text);
  if (!value || !std::isfinite(*value)) refuse(option, "a number such as 0.5", text);
  return *value;
}

std::uint64_t parse_count(const std::string& option, const std::string& text, std::uint64_t most) {
  auto count = whole_text_as<std::uint64_t>(text);
  const auto real = whole_text_as<double>(text);
  if (!count && real && *real >= 0 && *real < 0x1p64 && *real == std::floor(*real)) {
    count = static_cast<std::uint64_t>(*real);
  }
  if (!count) refuse(option, "a whole number such as 20 or 1e6", text);
  if (*count > most) refuse(option, "a smaller number", text);
  return *count;
}

std::uint64_t parse_size(const std::string& option, const std::string& text) {
  const std::string lower = lowercase(text);
  if (lower == "auto") return kAutoMemory;
  std::string_view digits = lower;
  if (digits.ends_with('b')) digits.remove_suffix(digits.ends_with("ib") ? 2 : 1);
  const std::size_t unit =
      digits.empty() ? std::string_view::npos : std::string_view("kmgt").find(digits.back());
  const int exponent = unit == std::string_view::npos ? 0 : 10 * static_cast<int>(unit + 1);
  if (exponent != 0) digits.remove_suffix(1);
  if (digits.ends_with(' ')) digits.remove_suffix(1);
  const double bytes = std::ldexp(whole_text_as<double>(digits).value_or(-1), exponent);
  const bool fits = bytes >= 0 && bytes < 0x1p63;
  if (!fits) refuse(option, "a size such as 512M or 2G", text);
  return static_cast<std::uint64_t>(bytes);
}

std::string size_text(std::uint64_t bytes) {
  if (bytes == kAutoMemory) return "auto";
  std::string_view unit;
  for (const std::string_view larger : {"K", "M", "G", "T"}) {
    if (bytes == 0 || bytes % 1024 != 0) break;
    bytes /= 1024;
    unit = larger;
  }
  return fmt::format("{}{}", bytes, unit);
}

std::string short_exponent(const std::string& number) {
  const std::size_t mark = number.find('e');
  if (mark == std::string::npos) return number;
  return fmt::format("{}e{}", number.substr(0, mark), std::stoi(number.substr(mark + 1)));
}

std::size_t parse_choice(const std::string& option, const std::string& text,
                         const std::vector<std::string>& choices) {
  const auto choice = std::ranges::find(choices, lowercase(text));
  if (choice == choices.end()) refuse(option, "one of " + list_names(choices), text);
  return static_cast<std::size_t>(choice - choices.begin());
}

std::vector<std::string> parse_list(const std::string& option, const std::string& text) {
  // Lines leave names free to hold commas and blanks.
  const char* separators = text.find('\n') != std::string::npos ? "\r\n" : ",; \t";
  const std::vector<std::string_view> names = split(text, separators);
  if (names.empty()) refuse(option, "values with commas between them", text);
  return {names.begin(), names.end()};
}

}  // namespace tracegap
