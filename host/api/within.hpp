// `compare` and `evaluate` with `within`.
#pragma once

#include "tracegap/simulator.hpp"

namespace tracegap {

/// The options must have been checked. The policy may be null.
Comparison compare_within(const AnySystem& first, const AnySystem& second,
                          const GivenPolicy* policy, const CompareOptions& options);

}  // namespace tracegap
