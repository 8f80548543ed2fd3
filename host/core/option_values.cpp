#include "host/core/option_values.hpp"

#include <fmt/format.h>

#include <cmath>

#include "host/core/plain_text.hpp"
#include "host/core/text.hpp"
#include "tracegap/option.hpp"

namespace tracegap {

std::string value_text(const OptionValue& value) {
  return std::visit([](const auto& held) { return fmt::to_string(held); }, value);
}

std::optional<double> as_real(const OptionValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return to_number(*text);
  if (const auto* count = std::get_if<std::uint64_t>(&value)) return *count;
  const auto* real = std::get_if<double>(&value);
  return real != nullptr && std::isfinite(*real) ? std::optional(*real) : std::nullopt;
}

std::optional<std::uint64_t> as_count(const OptionValue& value) {
  if (const auto* count = std::get_if<std::uint64_t>(&value)) return *count;
  // A double would lose the last digits of a large one.
  if (const auto* text = std::get_if<std::string>(&value)) {
    if (const auto count = to_count(*text); count && std::to_string(*count) == *text) return count;
  }
  const double real = as_real(value).value_or(-1);
  if (real < 0 || real >= 0x1p64 || real != std::floor(real)) return std::nullopt;
  return real;
}

std::optional<std::uint64_t> as_size(const OptionValue& value) {
  const std::string lower = lowercase(value_text(value));
  if (lower == "auto") return kAutoMemory;
  std::string_view digits = lower;
  if (digits.ends_with('b')) digits.remove_suffix(digits.ends_with("ib") ? 2 : 1);
  const std::size_t unit =
      digits.empty() ? std::string_view::npos : std::string_view("kmgt").find(digits.back());
  const int exponent = unit == std::string_view::npos ? 0 : 10 * static_cast<int>(unit + 1);
  if (exponent != 0) digits.remove_suffix(1);
  const double bytes = std::ldexp(to_number(trimmed(digits)).value_or(-1), exponent);
  if (bytes < 0 || bytes >= 0x1p63) return std::nullopt;
  return bytes;
}

std::optional<std::vector<OptionValue>> as_list(const OptionValue& value) {
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return std::vector{value};
  std::vector<OptionValue> items;
  // Lines leave names free to hold commas and blanks.
  for (const auto name : split(*text, text->find('\n') != std::string::npos ? "\r\n" : ",; \t"))
    items.emplace_back(std::string(name));
  return items.empty() ? std::nullopt : std::optional(items);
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

}  // namespace tracegap
