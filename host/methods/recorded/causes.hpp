// Says what changed between two recordings with no actions.
#pragma once

#include "host/methods/recorded/cases.hpp"

namespace tracegap::recorded {

/// A random half of the cases chooses each cause, and the other half confirms it. If none is
/// confirmed, it gives the best on all cases, where that stands out.
std::vector<Cause> causes_in(const CaseSample& sample, double alpha);

/// Adds the directly-follows graph of the commonest activities, and of all that a cause names.
void add_graph(const CaseSample& sample, double alpha, Comparison& result);

}  // namespace tracegap::recorded
