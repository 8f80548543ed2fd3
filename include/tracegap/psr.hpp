// Linear predictive state representations.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "tracegap/compare.hpp"

namespace tracegap {

struct PsrOptions {
  TRACEGAP_OPTION(std::size_t, drop, 0,
                  .help = "Leave out this many of the last core tests, and refit the rest");
  TRACEGAP_OBSERVE_REWARDS_OPTION;
  TRACEGAP_MAX_MEMORY_OPTION;
  /// Called on the calling thread, many times a second. It may throw to end the run.
  std::function<void()> on_progress{};
};

struct Psr {
  /// Goes wherever a model does. Its states are the core tests.
  Model model;
  std::vector<std::vector<Step>> core_tests;
  /// The number of core tests before any were dropped.
  std::size_t full_rank;
};

/// Throws `Error` if no core test would be left, or the PSR would be too large.
Psr psr(const Model& model, const PsrOptions& options = {});

}  // namespace tracegap
