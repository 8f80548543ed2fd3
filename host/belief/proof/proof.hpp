// Whether two systems give every trace exactly the same probability, as their files are written.
#pragma once

#include <optional>
#include <vector>

#include "host/belief/proof/work_budget.hpp"
#include "host/systems/model/align.hpp"

namespace tracegap {

/// Whether the states fall into groups that match exactly (probabilistic bisimulation). `groups`
/// is a guess, with the second system's states after the first's, or is empty. False proves
/// nothing: equivalent systems need not have such groups.
bool states_match_exactly(const AlignedPair& pair, std::vector<u32> groups, WorkBudget& budget);

struct ExactSearch {
  /// A few traces whose probabilities are not equal, by however little. The first is a shortest.
  std::vector<std::vector<IndexedStep>> unequal;
  u64 checked = 0;
  bool are_equal = false;
};

/// Goes breadth first through the traces of up to `longest` steps, and extends only those whose
/// weights on the states are linearly independent of earlier ones (Schützenberger, Tzeng), modulo
/// large primes. It gives up after `most_work`, or where memory runs out.
ExactSearch search_exactly(const AlignedPair& pair, u32 longest, u64 most_work, WorkBudget& budget);

}  // namespace tracegap
