#pragma once

#include "host/methods/tree/counted_tree.hpp"

namespace tracegap::histories {

/// As in `Search`.
struct Covered {
  double share;
  u32 depth;
};

Covered covered_by(const CountedTree& tree);

}  // namespace tracegap::histories
