// All that the estimator knows of the two systems.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "host/model/dynamics.hpp"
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
  virtual std::span<const u32> step(u32 action) = 0;
};

/// The estimator never sees a state, and only reads counts. So a system need not be a table, and a
/// process may end anywhere: no count is assumed to match its parent's.
class SystemPair {
 public:
  SystemPair() = default;
  SystemPair(const SystemPair&) = delete;
  SystemPair& operator=(const SystemPair&) = delete;
  virtual ~SystemPair() = default;

  [[nodiscard]] virtual const std::vector<std::string>& actions() const = 0;
  [[nodiscard]] virtual const std::vector<std::string>& observations() const = 0;

  virtual kernels::Backend& backend() = 0;

  /// Starts episodes whose numbers the back end is not given.
  virtual std::unique_ptr<Party> start_party(u64 first_episode, u32 episodes) = 0;

  /// The probability of the trace's last observation given the rest. Only the witness uses it.
  [[nodiscard]] virtual double predict(u32 system, std::span<const IndexedStep> trace) const = 0;
};

}  // namespace tracegap::estimate
