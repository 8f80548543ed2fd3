// All that the estimator knows of the two systems.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/estimate/tree.hpp"
#include "host/model/predictor.hpp"
#include "kernels/backend.hpp"

namespace tracegap::estimate {

/// A few episodes that are stepped together, all with the same action.
class Party {
 public:
  Party() = default;
  Party(const Party&) = delete;
  Party& operator=(const Party&) = delete;
  virtual ~Party() = default;

  /// Returns an observation for each process: the first system's, then as many of the second's.
  /// Only those that are `followed` need be stepped. They have all seen the same so far. Nothing
  /// comes back if a system has failed.
  virtual std::span<const u32> step(u32 action, std::span<const u32> followed) = 0;
};

/// The estimator never sees a state, and only reads counts. So a system need not be a table, and a
/// process may end anywhere: no count is assumed to match its parent's.
class SystemPair {
 public:
  SystemPair() = default;
  SystemPair(const SystemPair&) = delete;
  SystemPair& operator=(const SystemPair&) = delete;
  virtual ~SystemPair() = default;

  [[nodiscard]] virtual const Alphabet& alphabet() const = 0;

  /// The shape of a tree for these systems.
  [[nodiscard]] virtual TreeShape shape(u32 horizon, u64 max_bytes) const {
    const Alphabet& symbols = alphabet();
    return {.actions = static_cast<u32>(symbols.actions.size()),
            .observations = static_cast<u32>(symbols.observations.size()),
            .horizon = horizon + (symbols.reset_step ? 1 : 0),
            .max_bytes = max_bytes,
            .reset_step = symbols.reset_step};
  }

  /// Ready to freeze the tree, which has only grown since the last call.
  virtual kernels::Backend& backend_for(const Tree& tree) = 0;

  /// Starts episodes whose numbers the back end is not given. They will take the first of
  /// `planned`, and perhaps the rest in turn, unless a script chooses.
  virtual std::unique_ptr<Party> start_party(u64 first_episode, u32 episodes,
                                             std::span<const u32> planned) = 0;

  /// The most steps to plan for a party, or 0 for no parties.
  [[nodiscard]] virtual u32 party_steps(const Tree& tree) const { return tree.shape().horizon; }

  /// The exact chances of what an action shows, where the systems can give them.
  [[nodiscard]] virtual std::optional<ChancePair> chances_after(
      std::span<const IndexedStep> history, u32 action) const = 0;
};

}  // namespace tracegap::estimate
