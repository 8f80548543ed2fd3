#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "host/systems/model/model_data.hpp"

namespace tracegap {

/// Makes a model from plain lists of outcomes.
class ModelBuilder {
 public:
  ModelBuilder(std::string name, Symbols states, Symbols actions, Symbols observations);

  /// A transition whose numbers are to be kept as they are.
  struct Whole {
    u32 next;
    double probability;
    std::span<const Weighted> emission;
    std::span<const Weighted> rewards;
  };

  /// Call it for each state in turn, and within that for each action. A whole transition must have
  /// its next state to itself.
  void add_row(std::vector<Outcome> outcomes, std::span<const Whole> wholes = {});

  /// A transition has one reward for an observation. Where a row has more, its next state gains a
  /// copy, which comes after the given states.
  ModelData finish(std::vector<Weighted> start) &&;

 private:
  u32 copy_of(u32 state, u32 number);

  ModelData model_;
  RowPool emissions_;
  RowPool rewards_;
  std::map<std::pair<u32, u32>, u32> copies_;
  std::vector<u32> copied_;
};

/// The observations at reset, where each state of the start shows one for certain.
std::vector<Opening> openings_of(const std::vector<Weighted>& start,
                                 const std::function<u32(u32 state)>& shown);

/// Gives the model the observations at reset that follow from each state's own output.
void show_outputs_at_reset(ModelData& model, const std::vector<u32>& outputs);

/// Each state's own output, in a model that shows one at reset and on every arrival, as a Moore
/// machine does. Empty for other models.
std::vector<u32> state_outputs(const ModelData& model);

/// Whether those outputs are `kAccept` and `kReject`.
bool is_acceptor(const ModelData& model, const std::vector<u32>& outputs);

bool has_certain_transitions(const Dynamics& dynamics);
bool has_certain_emissions(const Dynamics& dynamics);
/// Whether any reward is other than 0.
bool pays_anything(const ModelData& model);

}  // namespace tracegap
