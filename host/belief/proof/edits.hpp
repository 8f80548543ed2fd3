// A short cut for a model and an edited copy of it.
#pragma once

#include "host/belief/proof/trace_walk.hpp"

namespace tracegap {

/// Where the states pair off by index, no trace differs before it can reach a row that does. This
/// notes how far that is, and tries the likeliest ways to the nearest such rows.
void follow_edits(TraceWalk& walk, double tolerance, u64 most_work);

}  // namespace tracegap
