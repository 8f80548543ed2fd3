// A quick proof of equivalence for models whose states fall into matching groups.
#pragma once

#include <optional>

#include "host/model/dynamics.hpp"

namespace tracegap {

/// Seeks groups of both models' states, such that the states of a group give each observation and
/// next group the same probability, and the starts agree on the groups (probabilistic
/// bisimulation). Returns the largest relative gap among those probabilities if it is within the
/// tolerance. Empty proves nothing: equivalent models need not have such groups.
std::optional<double> gap_after_lumping(const Dynamics& first, const Dynamics& second,
                                        double tolerance);

}  // namespace tracegap
