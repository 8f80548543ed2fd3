#pragma once

#include "host/systems/model/dynamics.hpp"

namespace tracegap {

struct RandomShape {
  u32 states;
  u32 actions;
  u32 observations;
  u32 successors;  ///< The most next states of a state and an action.
  u32 emitted;     ///< The most observations of a transition.
};

/// A made-up system for checking back ends. The same seed gives the same system everywhere.
Dynamics random_dynamics(const RandomShape& shape, u64 seed);

}  // namespace tracegap
