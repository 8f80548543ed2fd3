#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/systems/model/dynamics.hpp"
#include "host/systems/model/linear.hpp"
#include "tracegap/model.hpp"

namespace tracegap {

/// The index of a reward row's last entry, which holds for every observation that has none.
inline constexpr u32 kAnyObservation = ~u32{0};

/// What a state shows for an action that it does not offer. It then stays as it is.
inline constexpr std::string_view kUnavailable = "(unavailable)";
/// The outputs of an acceptor.
inline constexpr std::string_view kReject = "reject";
inline constexpr std::string_view kAccept = "accept";

/// An observation that is shown at reset, before any action.
struct Opening {
  u32 observation;
  double probability;
  std::vector<Weighted> state;  ///< Given that observation.
};

/// The state before the observation at reset is known.
std::vector<Weighted> start_of(const std::vector<Opening>& openings);

struct CoreTest {
  std::vector<IndexedStep> steps;
  std::vector<double> rewards;  ///< By step, in a PSR that has rewards.
  /// The state holds the test's prediction over this power of two, so that its entries are of like
  /// size however unlikely the test.
  double scale = 1;
};

struct PsrData {
  LinearDynamics dynamics;
  std::vector<CoreTest> core_tests;
  bool has_rewards = false;
};

/// The named rewards of a model that may pay several at once, as in DRN.
struct RewardModels {
  std::vector<std::string> names;
  /// By row of `ModelData::rewards`, which holds the first of them. Empty if there is just one.
  std::vector<std::vector<double>> values;
};

/// What else is known of symbols that a tool only numbered, in the order it came upon them.
struct Numbering {
  struct Observation {
    std::string shown_labels;
    /// Labels that are not shown, but that all its states have.
    std::vector<std::string> hidden_labels;
  };

  enum class Shows { kClass, kState, kLabels };

  Shows shows = Shows::kClass;
  std::vector<u32> observation_of;  ///< By state.
  std::vector<Observation> observations;
  /// By action: its name without what only tells its place among a state's choices.
  std::vector<std::string> action_stems;
  /// Labels that were to be shown, but that no state has.
  std::vector<std::string> missing_labels;
};

/// A model as its file gave it. So that its numbers can be written back unchanged, distributions
/// sum to 1 only as closely as they did there. `own_system` and `align` make them exact.
struct ModelData {
  std::string name;
  Symbols states;
  Symbols actions;
  Symbols observations;
  Dynamics dynamics;       ///< Empty in a PSR.
  Rows<Weighted> rewards;  ///< Each row gives the reward by observation.
  std::vector<std::string> notes;
  std::optional<PsrData> psr{};
  /// Empty if nothing is shown at reset. Their states add up to the start.
  std::vector<Opening> openings{};
  /// By next state and action, where the emission depends on nothing else. Otherwise empty.
  std::vector<u32> emission_on_arrival{};
  std::optional<double> discount{};
  /// If so, its probabilities are even, and mean only that something can happen.
  bool nondeterministic = false;
  RewardModels reward_models{};
  std::optional<Numbering> numbering{};
  /// Of symbols made of several variables: names that do not depend on the variables' order.
  std::vector<std::string> action_keys{};
  std::vector<std::string> observation_keys{};
  /// A checksum of its file's numbers that a double does not give back, or 0 if there are none.
  /// Models that differ in this may differ where no proof can see.
  u64 lost_digits = 0;
  /// Whether its source gives rewards. It matters only where all of them are 0.
  bool states_rewards = false;
  /// Whether it also pays when a finite plan ends, as POMDPX may. `rewards` does not hold that.
  bool has_terminal_rewards = false;

  [[nodiscard]] double reward(const Transition& transition, u32 observation) const;
};

/// Throws `Error` for a PSR.
void require_states(const Model& model, std::string_view needer);

/// Throws `Error` for a non-deterministic machine.
void require_probabilities(const Model& model);

}  // namespace tracegap
