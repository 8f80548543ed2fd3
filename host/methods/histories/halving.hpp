// Finding the one edge that differs among very many.
#pragma once

#include <vector>

#include "host/methods/histories/steering.hpp"

namespace tracegap::histories {

/// With this many actions, even two steps make more tests than a run can repeat often.
inline bool has_many_actions(const TreeSpec& spec) {
  constexpr u32 kManyActions = 32;
  return spec.actions >= kManyActions;
}

/// Sets the nodes' policies to catch up on the actions that they have tried least.
void sweep(Tree& tree, std::span<const NodeId> nodes, const kernels::Workers& workers);

struct Contender {
  EdgeId edge;
  float hint;
};

/// Successive halving. The contenders with the strongest hints get what doubles their counts, for
/// as long as `share` of the round lasts. Those whose hints fade drop out, and each that stays
/// takes twice the room.
std::vector<Destination> halve(const CountedTree& tree, std::vector<Contender> contenders,
                               double share, u64 round_episodes);

}  // namespace tracegap::histories
