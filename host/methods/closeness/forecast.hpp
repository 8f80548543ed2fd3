// What more episodes could do for the upper bounds.
#pragma once

#include "host/methods/closeness/tree_bounds.hpp"

namespace tracegap::closeness {

/// About the lowest upper bound that this many episodes in all could give. It hopes for the best:
/// equal systems, a perfect share for each action, and no chance in any step past the tree.
double hoped_upper_bound(const CountedTree& tree, const TreeBounds& bounds, double gamma,
                         double episodes);

/// The same for the total variation.
double hoped_variation(const CountedTree& tree, const TreeBounds& bounds, double episodes);

}  // namespace tracegap::closeness
