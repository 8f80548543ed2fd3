#pragma once

#include <optional>

#include "kernels/portability.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::live {

/// How two systems are stepped and read. Each means what the option of its name does.
struct StepSettings {
  Matching matching;
  u64 seed;
  std::optional<u64> steps;
  std::optional<double> time_limit;
  double atol;
  double rtol;
  u64 max_memory;
};

}  // namespace tracegap::live
