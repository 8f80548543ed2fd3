// Whether two systems give every trace exactly the same probability, as their files are written.
#pragma once

#include <optional>
#include <vector>

#include "host/belief/proof/budget.hpp"
#include "host/belief/proof/trace_tree.hpp"
#include "host/systems/model/align.hpp"

namespace tracegap {

/// Whether the states fall into groups that match exactly (probabilistic bisimulation). `groups`
/// is a guess, with the second system's states after the first's, or is empty. False proves
/// nothing: equivalent systems need not have such groups.
bool states_match_exactly(const AlignedPair& pair, std::vector<u32> groups, Budget& budget);

struct ExactSearch {
  /// Every trace is a linear combination of these, if the search finished.
  TraceTree basis;
  /// Some traces whose probabilities are not equal, by however little. The first is a shortest.
  std::vector<std::vector<IndexedStep>> unequal;
  u64 checked = 0;
  bool finished = false;
};

struct ExactSearchLimits {
  u32 longest;
  /// It gives up after this much work; and once it knows of a difference, after this much more.
  u64 work;
  u64 work_after_difference;
};

/// Goes breadth first through the traces, and extends only those whose weights on the states are
/// linearly independent of earlier ones (Schützenberger, Tzeng), modulo large primes.
ExactSearch search_exactly(const AlignedPair& pair, const ExactSearchLimits& limits,
                           Budget& budget);

}  // namespace tracegap
