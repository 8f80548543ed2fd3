#pragma once

#include <span>

#include "host/tree/tree.hpp"

namespace tracegap::estimate {

struct Destination {
  EdgeId edge;
  double share;
};

/// Mixes the tree's policy with testers that head straight for an edge, each in its share of the
/// episodes. Without this, exploring a little at every step loses nearly all of them on a long
/// path.
void steer(Tree& tree, std::span<const Destination> destinations);

}  // namespace tracegap::estimate
