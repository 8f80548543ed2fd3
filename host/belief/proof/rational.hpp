// The number that a file meant, from the double that it was read into.
#pragma once

#include "kernels/portability.hpp"

namespace tracegap {

/// ± numerator / denominator × 10^exponent.
struct Rational {
  bool negative;
  u64 numerator;
  u64 denominator;
  int exponent;
};

/// The shortest decimal that reads as this double, or where that is long, a simple fraction such as
/// 1/3 that does. Different doubles give different numbers.
Rational rational_of(double value);

}  // namespace tracegap
