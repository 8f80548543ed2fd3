// Where the next round's episodes go, and what more of them could do. None of this affects whether
// the bounds hold.
#pragma once

#include "host/methods/closeness/tree_bounds.hpp"

namespace tracegap::closeness {

/// Gives a child to each history that comes often enough to learn from. Those that are left out
/// for their small weight add at most about `tolerance` to the upper bound.
void deepen(Tree& tree, double gamma, double tolerance, const kernels::Workers& workers);

/// Which bound a round is to move.
enum class Aim { kUpper, kLower, kVariation };

/// Sets the policy for a round that adds the share `growth` to the episodes.
void aim(Tree& tree, const TreeBounds& bounds, Aim target, double growth,
         const kernels::Workers& workers);

/// About the lowest upper bound on the target that this many episodes in all could give. It hopes
/// for the best: equal systems, a perfect share for each action, and no chance in any step past the
/// tree.
double hoped_bound(const Tree& tree, const TreeBounds& bounds, Aim target, double gamma,
                   double episodes);

}  // namespace tracegap::closeness
