#pragma once

#include "host/tree/counted_tree.hpp"

namespace tracegap::estimate {

/// As in `Search`.
struct Covered {
  double share;
  u32 depth;
};

Covered covered_by(const CountedTree& tree);

}  // namespace tracegap::estimate
