// Small operations on text.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tracegap {

std::string_view trimmed(std::string_view text);

/// The pieces between any of the separators. Empty ones are left out.
std::vector<std::string_view> split(std::string_view text, std::string_view separators = " \t\r\n");

/// The whole text as a finite decimal number.
std::optional<double> to_number(std::string_view text);

std::string lowercase(std::string_view text);

bool same_but_for_case(std::string_view a, std::string_view b);

/// "a, b, c", cut short if there are many.
std::string list_names(std::span<const std::string> names);

/// 1234567 as "1,234,567".
std::string grouped(std::uint64_t number);

/// Such as "12%" or "0.3%". One that is not all or none is not rounded to that.
std::string percent_text(double share);

/// With the characters that would steer a terminal, line ends among them, written as in JSON.
std::string printable(std::string_view text);

/// Whether one letter added, dropped, changed or swapped with the next turns one into the other.
bool one_letter_apart(std::string_view a, std::string_view b);

}  // namespace tracegap
