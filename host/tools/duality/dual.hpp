#pragma once

#include "host/tools/duality/subject.hpp"

namespace tracegap::duality {

/// The dual, cut at this many nodes.
Machine build_dual(const Subject& subject, std::size_t most_nodes);

/// What a node costs with its predictions, from being found to being written out.
inline u64 node_bytes(std::size_t predictions, u32 actions) {
  constexpr u64 kBareNodeBytes = 1024;
  return kBareNodeBytes + kPredictionBytes * predictions + kStepBytes * actions;
}

}  // namespace tracegap::duality
