// The places in the tree where the two systems' counts are furthest apart.
#pragma once

#include <span>
#include <vector>

#include "host/methods/histories/edge_summaries.hpp"

namespace tracegap::histories {

struct Gap {
  EdgeId edge;
  u32 observation;
  double first_rate;
  double second_rate;
  /// Twice the log likelihood ratio. Where the systems agree, it is about chi-squared with one
  /// degree.
  double surprise;
};

/// A surprise that chance seldom reaches anywhere in a tree of this size.
double notable_surprise(const CountedTree& tree);

/// The gaps at some edges with at least this surprise, in the edges' order.
std::vector<Gap> find_gaps(const CountedTree& tree, const EdgeSummaries& summaries,
                           std::span<const EdgeId> edges, double least_surprise,
                           const kernels::Workers& workers);

}  // namespace tracegap::histories
