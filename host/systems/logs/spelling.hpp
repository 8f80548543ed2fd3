// One value may be written in several ways.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tracegap::logs {

/// Reads "1.5", "1,5", or a list or a dict of numbers. False if the text is anything else.
bool read_numbers(std::string_view text, std::vector<double>& numbers);

/// One spelling for those that mean the same: 3.0 and 3, TRUE and True, an accent however it is
/// composed, and a list as Python, NumPy or JSON writes it. Spaces and leading zeros are kept.
std::string canonical(std::string_view text);

/// What symbols of two sides match by: `canonical`, with True as 1, and with fractions at single
/// precision. Whole numbers stay exact.
std::string matching_key(std::string_view text);

/// With plain digits, letters and spaces for wide or unbreakable ones.
std::string without_special_forms(std::string_view text);

/// One text for spellings that a reader might take for one. It also leaves out letter case, leading
/// zeros, and the spaces and full stops at its ends.
std::string outline_of(std::string_view text);

}  // namespace tracegap::logs
