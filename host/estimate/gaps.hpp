// The places in the tree where the two systems' counts are furthest apart.
#pragma once

#include <functional>
#include <vector>

#include "host/tree/tree.hpp"

namespace tracegap::estimate {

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

/// The gaps with at least this surprise, the most surprising first. `only` may leave nodes out.
std::vector<Gap> find_gaps(const CountedTree& tree, double least_surprise,
                           const kernels::Workers& workers,
                           const std::function<bool(NodeId node)>& only = {});

}  // namespace tracegap::estimate
