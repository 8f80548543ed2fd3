// What dot and DRN files share: a list of edges, with symbols that turn up as it is read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/io/text/row_sums.hpp"
#include "host/systems/model/model_data.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::formats {

/// The one action of a Markov chain.
inline constexpr std::string_view kOnlyAction = "step";

/// Numbers names in the order of their first use.
class NameList {
 public:
  u32 index(std::string_view name);
  [[nodiscard]] std::size_t size() const { return names_.size(); }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

 private:
  NameIndex index_;
  std::vector<std::string> names_;
};

struct MachineEdge {
  u32 state;
  u32 action;
  u32 next;
  u32 observation;  ///< Not used where states have outputs.
  u32 line;
  double probability = 1;
  double reward = 0;
  Digits digits = kUnrounded;
};

struct MachineFile {
  std::string name;
  Symbols states;
  NameList actions;
  NameList observations;
  std::vector<u32> outputs;  ///< By state; or empty, where the edges have them.
  std::vector<Weighted> start;
  std::vector<MachineEdge> edges;
  /// If not, several edges for one action make the machine non-deterministic.
  bool has_probabilities = true;
  bool nondeterministic_start = false;
  u32 last_line = 0;
  std::string sum_remedy;  ///< Ends the message for a row that does not sum to 1.
  std::vector<std::string> notes;
};

/// An action that a state has no edge for shows `kUnavailable`. Throws `InputError`.
ModelData build_machine(MachineFile file);

}  // namespace tracegap::formats
