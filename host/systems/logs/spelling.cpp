#include "host/systems/logs/spelling.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <memory>
#include <optional>
#include <ranges>
#include <utility>

#include "host/core/limits.hpp"
#include "host/core/text.hpp"

namespace tracegap::logs {
namespace {

/// From here on a float has no room for a fraction.
constexpr double kLeastWholeFloat = 0x1p23;
/// And from here on a double lacks some whole numbers.
constexpr double kLeastInexactWhole = 0x1p53;

/// A model's name need not be UTF-8, and then stays as it is.
std::string normalised(std::string_view text, int options) {
  utf8proc_uint8_t* bytes = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  return size < 0 ? std::string(text) : std::string(bytes, bytes + size);
}

std::optional<double> number_in(std::string_view word) {
  constexpr std::string_view kMinusSign = "\u2212";
  if (word.starts_with(kMinusSign))
    return number_in(fmt::format("-{}", word.substr(kMinusSign.size())));
  if (word.starts_with('+')) word.remove_prefix(1);
  double value = 0;
  const auto [stop, error] = std::from_chars(word.begin(), word.end(), value);
  if (error != std::errc()) return std::nullopt;
  if (stop == word.end()) return value;
  if (*stop != ',' || stop + 1 == word.end()) return std::nullopt;
  return number_in(fmt::format("{}.{}", std::string_view(word.begin(), stop),
                               std::string_view(stop + 1, word.end())));
}

/// Writes a value as a live simulator names it, such as "(1, a, {x: 0.5})".
class Speller {
 public:
  Speller(std::string_view text, bool is_key) : rest_(text), is_key_(is_key) {}

  std::string spell() && {
    const std::string_view text = rest_;
    if (text.empty() || !is_closer(text.back())) return plain(text, is_key_);
    std::string value = take_value(0);
    // "[CLS]" is a name, and no list.
    const bool is_list = !value.empty() && (is_closer(value.back()) || number_in(value));
    return is_well_formed_ && rest_.empty() && is_list && text[0] != ' ' && value != "()"
               ? value
               : plain(text, is_key_);
  }

 private:
  static bool is_closer(char c) { return c == ')' || c == ']' || c == '}'; }

  [[nodiscard]] std::string plain(std::string_view word, bool counts_truth) const {
    if (same_but_for_case(word, "true") || word == "np.True_") return counts_truth ? "1" : "True";
    if (same_but_for_case(word, "false") || word == "np.False_")
      return counts_truth ? "0" : "False";
    const std::optional<double> value = number_in(word);
    if (!value) {
      const bool is_ascii = std::ranges::all_of(word, [](unsigned char c) { return c < 0x80; });
      return is_ascii ? std::string(word) : normalised(word, 0);
    }
    const double size = std::abs(*value);
    const bool has_only_digits = word.find_first_not_of("0123456789", 1) == std::string_view::npos;
    if (has_only_digits && (word[0] == '0' || size >= kLeastInexactWhole)) return std::string(word);
    if (size == std::floor(size) && size < kLeastInexactWhole)
      return std::to_string(std::llround(*value));
    const bool fits = size >= std::numeric_limits<float>::min() && size < kLeastWholeFloat;
    return is_key_ && fits ? fmt::to_string(static_cast<float>(*value)) : fmt::to_string(*value);
  }

  std::string_view take_until(std::string_view marks, std::size_t from = 0) {
    const std::string_view word = rest_.substr(0, rest_.find_first_of(marks, from));
    rest_.remove_prefix(word.size());
    return word;
  }

  bool take(std::string_view marks) {
    rest_ = rest_.substr(std::min(rest_.find_first_not_of(" \r\n"), rest_.size()));
    if (rest_.empty() || marks.find(rest_[0]) == std::string_view::npos) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string take_value(std::size_t depth) {
    for (const char* quote : {"'", "\""}) {
      if (!take(quote)) continue;
      const std::string_view quoted = take_until(quote);
      is_well_formed_ = take(quote) && is_well_formed_;
      return plain(quoted, true);
    }
    // NumPy parts an array's numbers by spaces alone.
    const std::string_view before = rest_;
    std::string word = plain(take_until("()[]{},: \r\n"), true);
    if (number_in(word)) return word;
    rest_ = before;
    const std::string_view name = trimmed(take_until("()[]{},:"));
    const bool is_dict = rest_.starts_with('{');
    if (!take("([{")) return plain(name, true);
    const bool is_wrapper =
        name.starts_with("np.") || same_but_for_case(name, "array") || name == "tensor";
    is_well_formed_ = is_well_formed_ && (name.empty() || is_wrapper) && depth < limits::kNesting;
    std::vector<std::string> items;
    while (is_well_formed_ && !take(")]}")) {
      items.push_back(take_value(depth + 1));
      while (take(":")) items.back() += (is_dict ? ": " : ":") + take_value(depth + 1);
      take(",");
      is_well_formed_ = is_well_formed_ && !rest_.empty();
    }
    if (!items.empty() && (is_wrapper || (items.size() == 1 && !is_dict))) return items[0];
    if (!is_dict) return fmt::format("({})", fmt::join(items, ", "));
    std::ranges::sort(items, {}, [](std::string_view it) { return it.substr(0, it.find(':')); });
    return fmt::format("{{{}}}", fmt::join(items, ", "));
  }

  std::string_view rest_;
  bool is_key_;
  bool is_well_formed_ = true;
};

/// Passes over a dict's keys.
bool read_listed_numbers(std::string_view text, std::vector<double>& numbers) {
  const auto is_between = [](char c) {
    return c == ',' || c == ' ' || c == '\n' || c == '(' || c == ')' || c == '[' || c == ']' ||
           c == '{' || c == '}';
  };
  numbers.clear();
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* end = std::find_if(at, text.end(), is_between);
    if (end != at && end[-1] != ':') {
      const std::optional<double> number = number_in({at, end});
      if (!number) return false;
      numbers.push_back(*number);
    }
    at = end == text.end() ? end : end + 1;
  }
  return !numbers.empty();
}

}  // namespace

bool read_numbers(std::string_view text, std::vector<double>& numbers) {
  text = trimmed(text);
  if (text.empty() || std::string_view(")]}").find(text.back()) == std::string_view::npos) {
    const std::optional<double> number = number_in(text);
    numbers.assign(1, number.value_or(0));
    return number.has_value();
  }
  const auto is_list = [](std::string_view it) { return it.find_first_of("([") == 0; };
  if (is_list(text) && text.find('{') == std::string_view::npos &&
      read_listed_numbers(text, numbers))
    return true;
  const std::string spelt = canonical(text);
  return (is_list(spelt) || spelt[0] == '{' || number_in(spelt)) &&
         read_listed_numbers(spelt, numbers);
}

std::string canonical(std::string_view text) {
  return Speller(text, false).spell();
}

std::string matching_key(std::string_view text) {
  return Speller(text, true).spell();
}

std::string without_special_forms(std::string_view text) {
  return normalised(text, UTF8PROC_COMPAT);
}

std::string outline_of(std::string_view text) {
  std::string outline = normalised(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
  outline.erase(outline.find_last_not_of(" \t.") + 1);
  outline.erase(0, outline.find_first_not_of(" \t"));
  const std::optional<double> number = number_in(outline);
  return number && std::abs(*number) < kLeastInexactWhole ? fmt::to_string(*number) : outline;
}

}  // namespace tracegap::logs
