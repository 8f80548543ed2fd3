// Cassandra's POMDP format is read in two passes: text to statements, statements to a model.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/models/rule_table.hpp"
#include "host/systems/model/model_data.hpp"

namespace tracegap::formats {

/// Written for a model without rewards, since pomdp-solve fails on a file with no R line.
inline constexpr std::string_view kLineForNoRewards =
    "R: * : * : * : * 0.0 # tracegap: the model states no rewards";

/// What a file says, before its wildcards and overrides are worked out.
struct CassandraFile {
  std::string name;
  Symbols states;
  Symbols actions;
  Symbols observations;  ///< Empty in an MDP.
  bool costs = false;
  bool is_json = false;         ///< Our JSON gives the same rules, and messages then use its words.
  std::vector<Weighted> start;  ///< Empty means uniform.
  u32 start_line = 0;
  Digits start_digits;
  RuleTable transitions;
  RuleTable emissions;
  RuleTable rewards;
  std::optional<double> discount;
  u32 last_line = 0;
  std::vector<std::string> notes;
};

/// Both throw `InputError`.
CassandraFile parse_cassandra(std::string_view text, const std::string& name);
ModelData build_model(CassandraFile file);

/// Only in forms that pomdp-solve accepts. What had to change for that is added to `notes`.
std::string cassandra_text(const ModelData& model, std::vector<std::string>& notes);

}  // namespace tracegap::formats
