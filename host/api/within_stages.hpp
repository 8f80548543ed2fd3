// The ways of bounding a divergence.
#pragma once

#include "host/api/planner.hpp"
#include "host/methods/closeness/certifier.hpp"

namespace tracegap {

/// Certain bounds, with an effort that does not depend on the machine.
Comparison bound_from_tables(const PairJob& job, double within);

/// Throws `SimulatorError` or `Error`.
closeness::Certificate bound_by_sampling(const PairJob& job, const closeness::Requirement& terms);

}  // namespace tracegap
