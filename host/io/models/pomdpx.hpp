// SARSOP's factored format is read in two passes: XML to tables over variables, and those to a flat
// model.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/core/location.hpp"
#include "host/io/text/rounding.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::formats {

struct PomdpxVariable {
  enum class Role { kBefore, kAfter, kAction, kObservation, kReward };

  std::string name;
  Role role;
  std::vector<std::string> values;
  bool observed = false;  ///< Of a state variable.
};

/// The distribution of one variable, or one term of the reward, for each setting of its parents.
struct PomdpxFactor {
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
  [[nodiscard]] u32 size_of(u32 variable) const {
    return static_cast<u32>(variables[variable].values.size());
  }

  Location declarations;
  /// A state variable comes twice in a row: before the step, and after it.
  std::vector<PomdpxVariable> variables;
  std::vector<PomdpxFactor> start;
  std::vector<PomdpxFactor> transitions;
  std::vector<PomdpxFactor> emissions;
  std::vector<PomdpxFactor> rewards;
  bool has_terminal_rewards = false;
  std::optional<double> discount;
};

/// Throws `InputError`.
ModelData flatten(const PomdpxFile& file);

}  // namespace tracegap::formats
