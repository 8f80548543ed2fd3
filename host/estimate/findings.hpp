// Where the counts show a difference, and how far they looked for one.
#pragma once

#include <optional>

#include "host/tree/system_pair.hpp"
#include "host/tree/tree.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::estimate {

/// Of the gaps that chance does not explain, the one that adds most to the divergence; failing
/// that, the most surprising.
std::optional<BranchId> find_witness(const CountedTree& tree, const SystemPair& systems,
                                     double gamma, const kernels::Workers& workers);

Search describe_search(const CountedTree& tree, double alpha);

}  // namespace tracegap::estimate
