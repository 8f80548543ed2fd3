#include "host/core/plain_text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "tracegap/error.hpp"

namespace tracegap {

std::string_view plain_text(std::string_view bytes, const std::string& name) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (bytes.find('\0') != std::string_view::npos) {
    throw InputError(name, 0,
                     "this is not plain text: it is UTF-16, binary, or packed by another tool than "
                     "gzip. Save it as UTF-8 text.");
  }
  return bytes.starts_with(kByteOrderMark) ? bytes.substr(kByteOrderMark.size()) : bytes;
}

std::string_view take_line(std::string_view& text) {
  const auto end = static_cast<std::size_t>(
      std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin());
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
  return line;
}

std::optional<std::size_t> find_opening(std::string_view text,
                                        bool (*opens)(std::string_view line)) {
  constexpr int kTitleLines = 10;
  std::string_view rest = text;
  for (int titles = 0; !rest.empty() && titles <= kTitleLines;) {
    const std::string_view line = trimmed(take_line(rest));
    if (line.starts_with("/*")) {
      const std::size_t end = text.find("*/", line.data() - text.data() + 2);
      rest = end == std::string_view::npos ? "" : text.substr(end + 2);
    } else if (!line.empty() && !line.starts_with('#') && !line.starts_with("//")) {
      if (opens(line)) return line.data() - text.data();
      ++titles;
    }
  }
  return std::nullopt;
}

u32 line_at(std::string_view text, std::size_t offset) {
  return 1 + static_cast<u32>(std::ranges::count(text.substr(0, offset), '\n'));
}

std::optional<double> to_fraction(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == std::string_view::npos) return to_number(text);
  const auto above = to_number(trimmed(text.substr(0, slash)));
  const auto below = to_number(trimmed(text.substr(slash + 1)));
  if (!above || !below || !std::isfinite(*above / *below)) return std::nullopt;
  return *above / *below;
}

std::string not_a_number(std::string_view word) {
  const bool has_comma = word.find(',') != std::string_view::npos;
  return "'" + std::string(word.substr(0, 40)) +
         (has_comma ? "' has a decimal comma. Write a decimal point instead."
                    : "' is not a number. Write a plain decimal number there.");
}

std::optional<u64> to_count(std::string_view text) {
  u64 value = std::numeric_limits<u64>::max();
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc::invalid_argument || stop != text.end()) return std::nullopt;
  return value;
}

}  // namespace tracegap
