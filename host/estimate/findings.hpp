// What the counts say beyond the verdict and the value.
#pragma once

#include <optional>

#include "host/estimate/system_pair.hpp"
#include "host/estimate/tree.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::estimate {

/// Of the gaps that chance does not explain, the one that adds most to the divergence; failing
/// that, the most surprising. Its probabilities are the systems' own.
std::optional<Witness> find_witness(const Tree& tree, const SystemPair& systems, double gamma,
                                    const kernels::Workers& workers);

/// Whether the probabilities differ by more than rounding.
bool separates(const Witness& witness);

Search describe_search(const Tree& tree, double alpha);

}  // namespace tracegap::estimate
