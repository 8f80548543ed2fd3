// Small operations on text.
#pragma once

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

}  // namespace tracegap
