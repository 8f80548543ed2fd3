// Small pieces of text for people.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "host/systems/model/names.hpp"
#include "tracegap/simulator.hpp"

namespace tracegap::report {

std::string counted(std::uint64_t number, std::string_view one, std::string_view many);

/// It stays one line, whatever names it holds.
std::string line(std::string_view text);

/// An indented line with its label in a column.
std::string row(std::string_view label, std::string_view text);

/// Lines under one label. One with no lines is not shown.
struct Fact {
  std::string label;
  std::vector<std::string> lines;
};
using Facts = std::vector<Fact>;
std::string rows_of(const Facts& facts);

/// Cells by row. The first row has the headings.
using TextTable = std::vector<std::vector<std::string>>;
std::string columns_of(const TextTable& table);

/// Cut to fit in a line beside other words.
std::string shortened(std::string_view name);

/// What a verdict's own line ends with: nothing, or that rewards could not be compared.
std::string rewards_clause(bool left_out);

/// "p = 0.01", or "p < 1e-300" at its floor.
std::string p_value_text(double p_value);

/// Such as "99%".
std::string confidence_level(double alpha);

/// 0 if nothing reached the place.
double rate_of(const Replay::Side& side);

/// At least four digits, and more if it takes more to show that two numbers differ.
int digits_to_tell_apart(double a, double b);

/// Rounded outwards, so that the claim stays true.
std::array<std::string, 2> certain_ends(double low, double high);
/// Those as "0.12 to 0.13", or just "0".
std::string certain_interval(double low, double high);

struct StepRun {
  std::string numbers;  ///< Such as "3" or "4-9". The reset is "0".
  Step step;
};

/// Repeats share a run, except for the last step. A long trace that passes over observations is
/// only a way to its end, so one run with an empty step stands for all but its last few.
std::vector<StepRun> runs_of(const std::vector<Step>& trace);

/// Quoted where need be. Text that a spreadsheet would run gets an apostrophe in front.
std::string csv_cell(std::string_view text);
std::string csv_row(const std::vector<std::string>& cells);

}  // namespace tracegap::report
