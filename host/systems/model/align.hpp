#pragma once

#include <array>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "host/systems/model/dynamics.hpp"
#include "host/systems/model/linear.hpp"
#include "host/systems/model/written.hpp"
#include "tracegap/compare.hpp"

namespace tracegap {

using System = std::variant<Dynamics, LinearDynamics>;

/// The symbols that a run works with.
struct Alphabet {
  std::vector<std::string> actions;
  std::vector<std::string> observations;
  /// Whether the first step is the reset: every action does the same there, and it is neither
  /// discounted nor counted in the horizon.
  bool reset_step = false;

  /// With names. The reset has an empty action.
  [[nodiscard]] std::vector<Step> spell(std::span<const IndexedStep> trace) const;
};

/// Two models over one set of actions and one of observations. Rewards are gone, or are part of the
/// observations, and `Transition::reward` means nothing. Without them, the emissions keep the
/// numbers that they have in their models, and some may be unused.
struct AlignedPair : Alphabet {
  std::array<System, 2> systems;
  /// The first model's own index of each action, and of each observation that has just one.
  std::vector<u32> own_actions;
  std::vector<std::optional<u32>> own_observations;
  /// Those of its own observations that `Matching::observations` put together.
  std::vector<u32> own_pooled;
  std::vector<std::string> notes;
  /// Empty without `Keep::kWritten`.
  std::array<Written, 2> written;
};

/// Whether to keep the files' own numbers beside the normalised ones.
enum class Keep { kNormalised, kWritten };

/// Throws `Error` if the symbols cannot be matched, or `Matching::moments` makes the tables too
/// large for the limits or for the run's `max_memory`.
AlignedPair align(const Model& first, const Model& second, const Matching& matching,
                  Keep keep = Keep::kNormalised, u64 max_memory = ~u64{0});

/// One model under its own symbols, from its start, and without what it shows at reset.
struct OwnSystem : Alphabet {
  System system;
  /// For each observation here, the model's observation and the reward.
  std::vector<std::pair<u32, double>> parts;
  /// Empty without `Keep::kWritten`.
  Written written;
};

OwnSystem own_system(const Model& model, bool observe_rewards = false,
                     Keep keep = Keep::kNormalised);

}  // namespace tracegap
