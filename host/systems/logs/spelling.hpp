// One symbol may be written in several ways.
#pragma once

#include <string>
#include <string_view>

namespace tracegap::logs {

/// One spelling for those that mean the same. A table's writer may put 3.0 for 3 and TRUE for True,
/// and an accent may or may not be a character of its own.
std::string canonical(std::string_view text);

/// What symbols of two sides match by: `canonical`, with numbers that have fractions at single
/// precision, whether alone or in a list. Whole numbers stay exact.
std::string matching_key(std::string_view text);

/// With plain digits, letters and spaces for wide or unbreakable ones.
std::string without_special_forms(std::string_view text);

/// One text for spellings that a reader might take for one. It also leaves out letter case, and
/// the spaces and full stops at its ends.
std::string outline_of(std::string_view text);

}  // namespace tracegap::logs
