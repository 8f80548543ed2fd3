// SARSOP's factored format is read in two passes: XML to tables over variables, and those to a flat
// model.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/text/row_sums.hpp"
#include "host/systems/model/model_data.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::formats {

struct Variable {
  enum class Role { kBefore, kAfter, kAction, kObservation, kReward };

  std::string name;
  Role role;
  std::vector<std::string> values;
  bool observed = false;  ///< Of a state variable.
};

/// The distribution of one variable, or one term of the reward, for each setting of its parents.
struct Factor {
  struct Parent {
    u32 variable;
    u32 stride;
  };

  struct Row {
    std::vector<Weighted> entries;
    u32 line;  ///< Of the last entry that wrote to it.
    Digits digits;
    bool is_distribution;
  };

  u32 variable;
  std::vector<Parent> parents;
  /// By setting. Many settings share a row, and only nonzero numbers are kept.
  std::vector<u32> row_of;
  std::vector<Row> rows;
};

struct PomdpxFile {
  std::string name;
  /// A state variable comes twice in a row: before the step, and after it.
  std::vector<Variable> variables;
  std::vector<Factor> start;
  std::vector<Factor> transitions;
  std::vector<Factor> emissions;
  std::vector<Factor> rewards;
  bool has_terminal_rewards = false;
  std::optional<double> discount;
  u32 variables_line = 0;
  std::vector<std::string> notes;
};

/// Both throw `InputError`.
PomdpxFile parse_pomdpx(std::string_view text, const std::string& name);
ModelData flatten(const PomdpxFile& file);

}  // namespace tracegap::formats
