// Searches for a difference that is tiny on the traces of a basis, and grows on longer ones. Such
// a difference lies on a rare path, and shows once a trace has made that path likely.
#pragma once

#include "host/belief/proof/trace_walk.hpp"

namespace tracegap {

/// Goes breadth first through every trace for as long as it can afford to. It then goes on from
/// those with the widest gaps, and from those that make a rare state likelier than any has.
/// Returns the traces that it kept.
TraceTree probe_widely(TraceWalk& walk, u64 most_work);

/// Follows each of the traces, and repeats its last few steps while that makes any state likelier.
void probe_cycles(TraceWalk& walk, const std::vector<std::vector<IndexedStep>>& first,
                  const TraceTree& others, u64 most_work);

/// Leaves steps out of the witness while it stays one.
void shorten_witness(TraceWalk& walk, u64 most_work);

}  // namespace tracegap
