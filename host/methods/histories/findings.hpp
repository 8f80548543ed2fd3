// Where the counts show a difference, and how far they looked for one.
#pragma once

#include <optional>
#include <vector>

#include "host/methods/histories/edge_summaries.hpp"
#include "host/methods/tree/findings.hpp"
#include "host/methods/tree/tree.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::histories {

/// A place where a test has its own reasons to suspect a gap.
struct Lead {
  BranchId branch;
  double strength;
};

/// Of the gaps that chance does not explain, the one that adds most to the divergence; failing
/// that, the strongest lead, or the most surprising gap. The summaries must be up to date.
std::optional<Finding> find_witness(const CountedTree& tree, const SystemPair& systems,
                                    const EdgeSummaries& summaries, const kernels::Workers& workers,
                                    std::vector<Lead> leads = {});

Search describe_search(const CountedTree& tree, double alpha);

}  // namespace tracegap::histories
