// What the readers of text formats share.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "host/core/text.hpp"
#include "kernels/portability.hpp"

namespace tracegap {

/// Without its byte order mark. Throws `InputError` if it is not 8-bit text.
std::string_view plain_text(std::string_view bytes, const std::string& name);

/// Takes a line off the text, and returns it without its end, which may be LF, CRLF or CR.
std::string_view take_line(std::string_view& text);

/// Where the first line that `opens` a format begins, if only comments and a short title come
/// before it.
std::optional<std::size_t> find_opening(std::string_view text,
                                        bool (*opens)(std::string_view line));

/// The line that a byte is on, counting from 1.
u32 line_at(std::string_view text, std::size_t offset);

/// As `to_number`, or a fraction such as 1/3.
std::optional<double> to_fraction(std::string_view text);

/// The message for a word that `to_number` refused.
std::string not_a_number(std::string_view word);

/// Digits alone. Values too large to hold come back as the largest that can be.
std::optional<u64> to_count(std::string_view text);

/// Computed probabilities can overshoot by rounding, and by as much as a row's sum may.
inline bool is_probability(double number) {
  return number >= -1e-9 && number <= 1 + 2e-5;
}

}  // namespace tracegap
