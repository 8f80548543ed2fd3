#pragma once

#include <chrono>
#include <cstdint>

#include "tracegap/compare.hpp"

namespace tracegap::cli {

/// Shows the progress of a run if standard error is a terminal, and turns
/// Ctrl-C into a request to stop.
class Watch {
 public:
  explicit Watch(const CompareOptions& options);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  /// Returns whether the run should go on.
  bool update(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  std::uint64_t budget_;
  double alpha_;
  bool on_terminal_;
  bool shown_ = false;
  Clock::time_point began_ = Clock::now();
  Clock::time_point last_shown_ = began_;
};

}  // namespace tracegap::cli
