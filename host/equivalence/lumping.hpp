// A quick proof of equivalence for models whose states fall into matching groups.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "host/model/dynamics.hpp"

namespace tracegap {

/// Seeks groups of both models' states, such that the states of a group give each observation and
/// next group the same probability, and the starts agree on the groups (probabilistic
/// bisimulation). Returns the largest relative gap among those probabilities if it is within the
/// tolerance. Empty proves nothing: equivalent models need not have such groups.
std::optional<double> gap_after_lumping(const Dynamics& first, const Dynamics& second,
                                        double tolerance);

/// Such groups for the states of one model, each within one of the given groups. They are numbered
/// from 0.
std::vector<u32> lump_states(const Dynamics& dynamics, std::vector<u32> groups,
                             const std::function<void()>& on_progress);

/// A fixed number in [0, 1) that looks unrelated to its key.
double scatter(u64 key);

}  // namespace tracegap
