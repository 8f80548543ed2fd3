// Small pieces of text for people.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tracegap/compare.hpp"

namespace tracegap::report {

/// 1234567 as "1,234,567".
std::string grouped(std::uint64_t number);
std::string counted(std::uint64_t number, std::string_view one, std::string_view many);

/// An indented line with its label in a column.
std::string row(std::string_view label, std::string_view text);

/// At least four digits, and more if it takes more to show that two numbers differ.
int digits_to_tell_apart(double a, double b);

/// "listen=hear-left listen", as `predict` takes it. A step may lack either part.
std::string in_one_line(const std::vector<Step>& steps);

}  // namespace tracegap::report
