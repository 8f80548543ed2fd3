// All that a method knows of the two systems.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/methods/tree/count_source.hpp"
#include "host/systems/model/predictor.hpp"

namespace tracegap {

/// A few episodes that are stepped together, all with the same action.
class Lockstep {
 public:
  Lockstep() = default;
  Lockstep(const Lockstep&) = delete;
  Lockstep& operator=(const Lockstep&) = delete;
  virtual ~Lockstep() = default;

  /// Returns an observation for each process: the first system's, then as many of the second's.
  /// Only those that are `followed` need be stepped. They have all seen the same so far. Nothing
  /// comes back if a system has failed.
  virtual std::span<const u32> step(u32 action, std::span<const u32> followed) = 0;
};

/// A method never sees a state, and only reads counts. So a system need not be a table, and a
/// process may end anywhere: no count is assumed to match its parent's.
class SystemPair : public CountSource {
 public:
  [[nodiscard]] virtual const Alphabet& alphabet() const = 0;

  /// A tree for these systems.
  [[nodiscard]] virtual TreeSpec tree_spec(u32 horizon, u64 max_bytes) const {
    const Alphabet& symbols = alphabet();
    return {.actions = static_cast<u32>(symbols.actions.size()),
            .observations = static_cast<u32>(symbols.observations.size()),
            .horizon = horizon + (symbols.reset_step ? 1 : 0),
            .max_bytes = max_bytes,
            .reset_step = symbols.reset_step};
  }

  /// Starts episodes whose numbers no round is given. They will take the first of
  /// `planned`, and perhaps the rest in turn, unless a script chooses.
  virtual std::unique_ptr<Lockstep> start_lockstep(u64 first_episode, u32 episodes,
                                                   std::span<const u32> planned) = 0;

  /// The most steps to plan for episodes in lockstep.
  [[nodiscard]] virtual u32 lockstep_steps(const TreeShape& tree) const {
    return tree.spec().horizon;
  }

  /// Whether episodes cost so little that the host's work between rounds sets the pace.
  [[nodiscard]] virtual bool has_cheap_episodes() const { return false; }

  /// The exact chances of what an action shows, where the systems can give them.
  [[nodiscard]] virtual std::optional<ChancePair> chances_after(
      std::span<const IndexedStep> history, u32 action) const = 0;
};

}  // namespace tracegap
