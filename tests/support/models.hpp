// Models for tests, and answers worked out without the estimator.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tracegap/tracegap.hpp"

namespace tracegap::test {

/// One of the models in examples/, by its name without the extension. Tests run in the top folder.
Model example(const std::string& name);

/// A POMDP as plain arrays.
struct DenseModel {
  using Matrix = std::vector<std::vector<double>>;

  std::vector<double> start;
  std::vector<Matrix> transitions;  ///< By action, state and next state.
  std::vector<Matrix> emissions;    ///< By action, next state and observation.

  [[nodiscard]] Model parsed() const;
};

DenseModel random_model(int states, int actions, int observations, std::uint64_t seed);

/// The same behaviour from other tables: state 0 is split unevenly in two.
DenseModel with_split_state(DenseModel model);

/// Each row is mixed with that of `other`, which gets the weight `share`.
DenseModel mixed(DenseModel model, const DenseModel& other, double share);

/// Counts its steps whatever the action, and shows "tick" at each but the `length`th. There it
/// shows "bang" with the given probability.
Model fuse(int length, int actions, double bang);

/// The definition, expanded in full. Symbols match by index.
double exact_divergence(const Model& first, const Model& second, int horizon, double gamma);

/// The least count that `trials` events of this probability exceed less than once in a million.
int binomial_ceiling(int trials, double probability);

/// The message of the `Error` that a call throws, or "no error".
template <class Call>
std::string error_of(const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace tracegap::test
