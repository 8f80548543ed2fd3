// A system as matrices over a vector of predictions: a linear PSR.
#pragma once

#include <vector>

#include "host/systems/model/dynamics.hpp"

namespace tracegap {

struct MatrixEntry {
  u32 row;
  u32 column;
  double value;

  bool operator==(const MatrixEntry&) const = default;
};

/// From a state `p`, the outcome has probability `p * weights`, and leads to the state
/// `p * matrix / (p * weights)`.
struct Update {
  u32 observation;
  double reward;
  std::vector<Weighted> weights;
  std::vector<MatrixEntry> matrix;
};

/// Its numbers may have any sign, and nothing makes its predictions valid probabilities.
struct LinearDynamics {
  u32 states = 0;  ///< The length of the state vector.
  std::vector<Weighted> start;
  /// By action, in the order of their observations and rewards.
  std::vector<std::vector<Update>> updates;
};

/// Sorts by observation and reward, and adds up the updates that share both.
void consolidate(std::vector<Update>& updates);

/// The same system, with the belief for its state.
LinearDynamics as_linear(const Dynamics& dynamics);

}  // namespace tracegap
