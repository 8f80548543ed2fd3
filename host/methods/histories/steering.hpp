#pragma once

#include <span>
#include <vector>

#include "host/methods/tree/tree.hpp"

namespace tracegap::histories {

struct Destination {
  EdgeId edge;
  double share;
};

/// A tester that answers to what it sees: at most one edge of each node, from the root down.
struct Route {
  std::span<const EdgeId> edges;
  double share = 0;
};

/// What `steer` replaced.
struct Detour {
  struct Choice {
    NodeId node;
    std::vector<double> chances;
  };

  void undo(Tree& tree) const;

  std::vector<Choice> choices;
};

/// Mixes the tree's policy with testers that head straight for an edge or keep to a route, each in
/// its share of the episodes, and act as the others do from there on. Without this, exploring a
/// little at every step loses nearly all of them on a long path. The shares must sum to under 1.
Detour steer(Tree& tree, std::span<const Destination> destinations, const Route& route = {});

}  // namespace tracegap::histories
