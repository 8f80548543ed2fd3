// Sending a round's episodes where a difference may be. The learner seeks value, and a deep or rare
// difference has little, but the verdict needs it all the same.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "host/methods/histories/edge_summaries.hpp"

namespace tracegap::histories {

struct Destination {
  EdgeId edge;
  double share;
};

/// Mixes the tree's policy with other testers, each in its share of the episodes. They head
/// straight for a destination, or keep to a route with at most one edge of each node from the root
/// down, and act as the rest do from there on. Without this, exploring a little at every step loses
/// nearly all episodes on a long path. The shares must sum to under 1. Returns the policies that it
/// replaced.
std::vector<std::pair<NodeId, std::vector<double>>> steer(Tree& tree,
                                                          std::span<const Destination> destinations,
                                                          std::span<const EdgeId> route = {},
                                                          double route_share = 0);

/// Successive halving. The edges with the strongest hints get what doubles their counts, for as
/// long as `share` of the round lasts. Those whose hints fade drop out, and each that stays takes
/// twice the room.
std::vector<Destination> halve(const Tree& tree, const EdgeSummaries& summaries, bool sweeps,
                               double share, u64 round, const kernels::Workers& workers);

/// Sets the nodes' policies to catch up on the actions that they have tried least.
void sweep(Tree& tree, std::span<const NodeId> nodes, const kernels::Workers& workers);

}  // namespace tracegap::histories
