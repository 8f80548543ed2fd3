// Pairs the symbols of two systems that both list theirs.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "kernels/portability.hpp"
#include "tracegap/abilities.hpp"
#include "tracegap/compare.hpp"

namespace tracegap {

struct MatchedActions {
  std::vector<std::string> names;
  /// For each side, its own index of each shared action.
  std::array<std::vector<u32>, 2> own;
};

struct MatchedObservations {
  std::vector<std::string> names;
  /// For each model, the shared index of each of its own observations.
  std::array<std::vector<u32>, 2> shared;
};

MatchedActions match_actions(const AnySystem& first, const AnySystem& second,
                             const Matching& matching, std::vector<std::string>& notes);

/// Takes the union, then pools what `matching.observations` leaves out.
MatchedObservations match_observations(const Model& first, const Model& second,
                                       const Matching& matching, std::vector<std::string>& notes);

}  // namespace tracegap
