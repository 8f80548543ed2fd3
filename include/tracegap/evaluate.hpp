// The divergence under one given policy: will it see the same world in another system?
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tracegap/exact.hpp"

namespace tracegap {

/// Takes the action of the vector that is worth most at the belief in its model.
struct AlphaVectors {
  struct Vector {
    std::size_t action;
    std::vector<double> values;
    /// A vector may cover only one block of the states, those that begin here. It then serves the
    /// beliefs that lie in that block.
    std::size_t first_state = 0;
  };

  std::vector<Vector> vectors;
};

struct GivenPolicy {
  std::variant<Policy, AlphaVectors> rule;
  /// Where it came from; messages use it.
  std::string name = "the policy";
  /// What the reader had to decide.
  std::vector<std::string> notes{};
};

/// Takes these actions in turn, whatever it sees.
Policy action_sequence(const std::vector<std::string>& actions);

/// Reads a policy that was made for `model`: one of ours, a list of actions, pomdp-solve's policy
/// graph or alpha vectors, or SARSOP's XML. A policy graph begins at `start_node`, or else where
/// the alpha vectors in the file beside it say. Throws `InputError`.
GivenPolicy read_policy(const std::filesystem::path& path, const Model& model,
                        std::optional<std::size_t> start_node = {});

/// As `compare` and `exact`, but only under a policy that was made for `first`. Here both ends of
/// the interval bound that policy's divergence. Throws `Error` if the policy does not fit.
Comparison evaluate(const Model& first, const Model& second, const GivenPolicy& policy,
                    const CompareOptions& options = {});
Bounds evaluate_exactly(const Model& first, const Model& second, const GivenPolicy& policy,
                        const ExactOptions& options = {});

}  // namespace tracegap
