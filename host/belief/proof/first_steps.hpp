// Large models that differ early show it long before their states could be matched.
#pragma once

#include "host/belief/proof/trace_walk.hpp"

namespace tracegap {

/// Tries every trace of two tables, a length at a time, until one has a witness or the next would
/// pass `most_work`. It reads only the rows that those traces reach.
void try_first_steps(TraceWalk& walk, u64 most_work);

}  // namespace tracegap
