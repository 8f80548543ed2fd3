#pragma once

#include <array>
#include <string>
#include <vector>

#include "host/model/dynamics.hpp"
#include "tracegap/compare.hpp"

namespace tracegap {

/// Two models over one set of actions and one of observations. Rewards are gone, or are part of the
/// observations.
struct AlignedPair {
  std::vector<std::string> actions;
  std::vector<std::string> observations;
  std::array<Dynamics, 2> systems;
  std::vector<std::string> notes;
};

/// Throws `Error` if the symbols cannot be matched.
AlignedPair align(const Model& first, const Model& second, const Matching& matching);

}  // namespace tracegap
