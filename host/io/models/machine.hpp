// What dot and DRN files share: a list of edges, with symbols that turn up as it is read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/core/location.hpp"
#include "host/io/text/rounding.hpp"
#include "host/systems/logs/dictionary.hpp"
#include "host/systems/model/names.hpp"

namespace tracegap::formats {

/// The one action of a Markov chain.
inline constexpr std::string_view kOnlyAction = "step";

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
  template <class... Args>
  void note(fmt::format_string<Args...> text, Args&&... args) {
    notes.push_back(end.at(0).note(text, std::forward<Args>(args)...));
  }

  Location end;  ///< Its last line.
  Symbols states;
  logs::Dictionary actions;
  logs::Dictionary observations;
  std::vector<u32> outputs;  ///< By state; or empty, where the edges have them.
  std::vector<Weighted> start;
  std::vector<MachineEdge> edges;
  /// If not, several edges for one action make the machine non-deterministic.
  bool has_probabilities = true;
  bool nondeterministic_start = false;
  /// If so, it rejects a word that it has no path for, and its output 0 says that.
  bool is_acceptor = false;
  std::string sum_remedy;  ///< Ends the message for a row that does not sum to 1.
  std::vector<std::string> notes;
};

/// Where a state has no edge for an action, that shows `kUnavailable`, or rejects. Throws
/// `InputError`.
ModelData build_machine(MachineFile file);

/// Adds a state that the file does not have, with underscores if its name is taken.
u32 add_state(MachineFile& file, std::string name);

/// Keeps just that one of a DRN file's reward models, or all if `chosen` is empty, and notes it.
void choose_reward_model(ModelData& model, const std::string& chosen);

}  // namespace tracegap::formats
