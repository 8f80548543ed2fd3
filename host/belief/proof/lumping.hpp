// Groups of states that give each observation and next group the same probability, up to rounding
// (probabilistic bisimulation).
#pragma once

#include <optional>
#include <vector>

#include "host/belief/proof/work_budget.hpp"
#include "host/systems/model/dynamics.hpp"

namespace tracegap {

struct Lumping {
  /// By state, numbered from 0. The second model's states come after the first's.
  std::vector<u32> groups;
  /// The largest relative gap among the probabilities that should be the same.
  double gap;
};

/// Such groups of both models' states, if the starts agree on them. Empty proves nothing:
/// equivalent models need not have such groups.
std::optional<Lumping> lump_together(const Dynamics& first, const Dynamics& second,
                                     double tolerance, WorkBudget& budget);

/// Such groups for the states of one model, each within one of the given groups.
std::vector<u32> lump_states(const Dynamics& dynamics, const std::vector<u32>& groups,
                             double tolerance, WorkBudget& budget);

/// A fixed number in [0, 1) that looks unrelated to its key.
double scatter(u64 key);

}  // namespace tracegap
