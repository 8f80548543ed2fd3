// A trace's probability is linear in the beliefs, so a basis of traces stands for all.
#pragma once

#include "host/belief/proof/proof.hpp"
#include "host/belief/proof/trace_walk.hpp"

namespace tracegap {

/// Goes breadth first, and extends only the pairs of beliefs that earlier ones do not make with
/// small coefficients. Unlike exact independence, that is not used up on rounding in the files.
void walk_span(TraceWalk& walk);

/// Measures the traces of an exact search, which misses no direction however faint.
void walk_basis(TraceWalk& walk, const ExactSearch& exact, u64 most_work);

}  // namespace tracegap
