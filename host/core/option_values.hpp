// Options' values from their text. Each function throws an `Error` that names the option.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tracegap {

double parse_real(const std::string& option, const std::string& text);

/// A whole number, which may be written like 1e6.
std::uint64_t parse_count(const std::string& option, const std::string& text, std::uint64_t most);

/// Bytes, with an optional unit such as M, GB or GiB. Units are powers of 1024.
std::uint64_t parse_size(const std::string& option, const std::string& text);

std::string size_text(std::uint64_t bytes);

/// "1e+06" as "1e6".
std::string short_exponent(const std::string& number);

/// The position of the text among the choices, ignoring case.
std::size_t parse_choice(const std::string& option, const std::string& text,
                         const std::vector<std::string>& choices);

/// Names between commas, semicolons or blanks.
std::vector<std::string> parse_list(const std::string& option, const std::string& text);

}  // namespace tracegap
