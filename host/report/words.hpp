// Small pieces of text for people.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "host/model/names.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::report {

std::string counted(std::uint64_t number, std::string_view one, std::string_view many);

/// It stays one line, whatever names it holds.
std::string line(std::string_view text);

/// An indented line with its label in a column.
std::string row(std::string_view label, std::string_view text);

/// At least four digits, and more if it takes more to show that two numbers differ.
int digits_to_tell_apart(double a, double b);

/// "0.12 to 0.13", rounded outwards so that the claim stays true.
std::string certain_interval(double low, double high);

struct StepRun {
  std::string numbers;  ///< Such as "3" or "4-9". The reset is "0".
  Step step;
};

/// Repeats share a run, except for the last step.
std::vector<StepRun> runs_of(const std::vector<Step>& trace);

/// Quoted where need be. Text that a spreadsheet would run gets an apostrophe in front.
std::string csv_cell(std::string_view text);
std::string csv_row(const std::vector<std::string>& cells);

}  // namespace tracegap::report
