// The ways of bounding a divergence. Each policy may be null.
#pragma once

#include "host/closeness/certifier.hpp"
#include "tracegap/simulator.hpp"

namespace tracegap {

/// Certain bounds, with an effort that does not depend on the machine.
Comparison bound_from_tables(const Model& first, const Model& second, const GivenPolicy* policy,
                             const CompareOptions& options, double within);

/// Throws `SimulatorError` or `Error`.
closeness::Certificate bound_by_sampling(const AnySystem& first, const AnySystem& second,
                                         const GivenPolicy* policy, const CompareOptions& options,
                                         const closeness::Terms& terms);

}  // namespace tracegap
