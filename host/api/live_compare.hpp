#pragma once

#include "tracegap/simulator.hpp"

namespace tracegap::live {

/// Runs both systems step by step, even if they are models. The policy may be null.
Comparison run_live(const AnySystem& first, const AnySystem& second, const GivenPolicy* policy,
                    const CompareOptions& options);

}  // namespace tracegap::live
