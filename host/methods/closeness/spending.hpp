// Where the next round's episodes go. None of this affects whether the bounds hold.
#pragma once

#include "host/methods/closeness/tree_bounds.hpp"
#include "host/methods/tree/tree.hpp"

namespace tracegap::closeness {

/// Gives a child to each history that comes often enough to learn from. Those that are left out
/// for their small weight add at most about `tolerance` to the upper bound.
void deepen(Tree& tree, double gamma, double tolerance, const kernels::Workers& workers);

/// Which bound a round is to move.
enum class Aim { kUpper, kLower, kVariation };

/// Sets the policy for a round that adds the share `growth` to the episodes.
void aim(Tree& tree, const TreeBounds& bounds, Aim target, double growth,
         const kernels::Workers& workers);

}  // namespace tracegap::closeness
