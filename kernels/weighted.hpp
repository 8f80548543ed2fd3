#pragma once

#include "kernels/portability.hpp"

namespace tracegap {

/// An entry of a sparse vector.
struct Weighted {
  u32 index;
  double weight;

  bool operator==(const Weighted&) const = default;
};

}  // namespace tracegap
