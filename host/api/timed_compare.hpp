#pragma once

#include "host/api/job.hpp"

namespace tracegap {

/// `compare` on two models, with as many episodes as fit in the time, or as were given. Only
/// `on_progress` makes the result count as interrupted.
Comparison compare_for(PairJob job, double seconds);

}  // namespace tracegap
