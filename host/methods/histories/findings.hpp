// Where the counts show a difference, and how far they looked for one.
#pragma once

#include <optional>

#include "host/methods/histories/bets.hpp"
#include "host/methods/tree/findings.hpp"

namespace tracegap::histories {

/// Of the gaps that chance does not explain, the one that adds most to the divergence; failing
/// that, the one on which the bets would win most. The summaries must be up to date.
std::optional<Finding> find_witness(const Tree& tree, const SystemPair& systems,
                                    const EdgeSummaries& summaries, const BetFamily& bets,
                                    const kernels::Workers& workers);

Search describe_search(const Tree& tree, double alpha);

}  // namespace tracegap::histories
