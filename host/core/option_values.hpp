// What a caller gives for an option, as each type. A conversion is empty if the value does not fit.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace tracegap {

/// Text comes from a command line or a manifest, and can stand for any of the others.
using OptionValue = std::variant<std::string, bool, std::uint64_t, double>;

std::string value_text(const OptionValue& value);
std::optional<double> as_real(const OptionValue& value);
/// It may be written like 1e6.
std::optional<std::uint64_t> as_count(const OptionValue& value);
/// Bytes, with an optional unit such as M, GB or GiB. Units are powers of 1024.
std::optional<std::uint64_t> as_size(const OptionValue& value);
/// Names between commas, semicolons or blanks.
std::optional<std::vector<OptionValue>> as_list(const OptionValue& value);

std::string size_text(std::uint64_t bytes);

/// "1e+06" as "1e6".
std::string short_exponent(const std::string& number);

}  // namespace tracegap
