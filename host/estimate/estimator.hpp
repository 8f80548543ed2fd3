#pragma once

#include "host/tree/system_pair.hpp"
#include "kernels/workers.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::estimate {

/// Learns a policy in rounds, unless a script gives one, then evaluates it. Fills in all of the
/// result but its device and time.
Comparison run_estimator(SystemPair& systems, const CompareOptions& options,
                         const kernels::Workers& workers, Script* script = nullptr);

}  // namespace tracegap::estimate
