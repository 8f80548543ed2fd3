// The forward and backward passes over only the states that an episode can be in.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "host/tools/refine/smoother.hpp"

namespace tracegap::refining {

class Beam {
 public:
  explicit Beam(const Operators& operators)
      : operators_(operators), now_(operators.states()), next_(operators.states()) {}

  /// Adds each arc's posterior over its weight to `counts`, and returns the log-likelihood. It does
  /// nothing where `smooth` is needed for the leak, or is quicker.
  std::optional<double> count(std::span<const IndexedStep> episode, std::vector<double>& counts);

 private:
  struct Taken {
    const Operators::Arc* arc;
    /// The belief in the state that it leaves.
    double before;
  };

  std::optional<double> forward(std::span<const IndexedStep> episode);

  const Operators& operators_;
  /// By state, and all 0 between calls.
  std::vector<double> now_;
  std::vector<double> next_;
  std::vector<Weighted> belief_;
  std::vector<Taken> taken_;
  /// Where each step's arcs begin, and the chance of its symbol.
  std::vector<std::pair<std::size_t, double>> steps_;
};

}  // namespace tracegap::refining
