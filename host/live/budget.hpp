#pragma once

#include <algorithm>
#include <limits>

#include "host/base/stopwatch.hpp"
#include "kernels/portability.hpp"

namespace tracegap::live {

/// What a run of simulators may spend, beside episodes.
struct Budget {
  static constexpr u64 kUnlimited = std::numeric_limits<u64>::max();

  u64 most_steps = kUnlimited;
  double most_seconds = std::numeric_limits<double>::infinity();
  /// On both sides together.
  u64 steps = 0;
  Stopwatch stopwatch{};

  [[nodiscard]] u64 steps_left() const { return most_steps - std::min(steps, most_steps); }
  [[nodiscard]] bool is_out_of_time() const { return stopwatch.seconds() >= most_seconds; }
  /// Of whichever limit is nearer.
  [[nodiscard]] double spent_share() const {
    const double of_steps =
        most_steps == kUnlimited ? 0 : static_cast<double>(steps) / static_cast<double>(most_steps);
    return std::min(std::max(of_steps, stopwatch.seconds() / most_seconds), 1.0);
  }
};

}  // namespace tracegap::live
