#pragma once

#include <optional>
#include <string>

#include "host/api/devices/backend_trials.hpp"
#include "kernels/cpu/dealer.hpp"
#include "kernels/workers.hpp"

namespace tracegap {

/// Deals the crowds of a range of made-up systems with `target` on `workers`, and runs their
/// singles on a back end from `make`. Returns the name of the first on which the counts are not
/// those of the plainest target and back end on one thread.
std::optional<std::string> first_failed_crowd_trial(const BackendMaker& make,
                                                    const kernels::DealerTarget& target,
                                                    const kernels::Workers& workers);

}  // namespace tracegap
