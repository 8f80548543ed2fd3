// Compares two systems of which one at least is a log or a sampler.
#pragma once

#include <optional>

#include "kernels/portability.hpp"
#include "tracegap/simulator.hpp"

namespace tracegap::recorded {

/// The options that mean something else where the user did not give them.
struct Given {
  std::optional<u64> episodes;
  std::optional<u32> horizon;
};

/// Throws `Error`.
Comparison compare(const AnySystem& first, const AnySystem& second, const Given& given,
                   const CompareOptions& options);

}  // namespace tracegap::recorded
