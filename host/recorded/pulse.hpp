#pragma once

#include "host/base/stopwatch.hpp"
#include "kernels/portability.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::recorded {

/// Reports progress, and tells a run when to stop.
class Pulse {
 public:
  /// The options must outlive this.
  explicit Pulse(const CompareOptions& options) : options_(options) {}

  /// False on request, or after this share of the time limit.
  bool goes_on(double share_of_time = 1) {
    const double now = seconds();
    if (options_.on_progress && !interrupted_ && now > asked_at_ + kSecondsBetweenReports) {
      asked_at_ = now;
      interrupted_ = !options_.on_progress(progress);
    }
    return !interrupted_ && (!options_.time_limit || now < share_of_time * *options_.time_limit);
  }
  [[nodiscard]] bool interrupted() const { return interrupted_; }
  [[nodiscard]] double seconds() const { return stopwatch_.seconds(); }

  Progress progress{0, 1, false};

 private:
  static constexpr double kSecondsBetweenReports = 0.02;

  const CompareOptions& options_;
  Stopwatch stopwatch_;
  double asked_at_ = -1;
  bool interrupted_ = false;
};

}  // namespace tracegap::recorded
