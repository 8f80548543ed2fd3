#pragma once

#include "host/belief/proof/trace_search.hpp"

namespace tracegap {

/// A trace's probabilities from the files' own numbers, free of underflow and of a double's
/// rounding. The pair must have kept its written numbers.
SeparatingTrace measure_precisely(const AlignedPair& pair, std::span<const IndexedStep> trace,
                                  WorkBudget& budget);

}  // namespace tracegap
