#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace tracegap::stats {

/// A run's alpha, or a part of it. Each test takes its own part before it sees any data, so by the
/// union bound the chance that any of them errs is at most alpha.
class Ledger {
 public:
  explicit Ledger(double alpha) : alpha_(alpha) {}

  /// A share of what this began with.
  Ledger take(double share) {
    constexpr double kRounding = 1e-9;
    left_ -= share;
    if (left_ < -kRounding) throw std::logic_error("more than alpha was spent");
    Ledger taken(alpha_);
    taken.part_ = part_ * share;
    return taken;
  }
  Ledger take_rest() { return take(left_); }

  /// The chance with which its test may err.
  [[nodiscard]] double level() const { return alpha_ * part_; }
  /// The log of the wealth at which its test rejects.
  [[nodiscard]] double log_goal() const { return -std::log(level()); }
  /// The test's own p-value, as one to hold against the whole run's alpha.
  [[nodiscard]] double adjusted(double p_value) const { return std::min(p_value / part_, 1.0); }
  [[nodiscard]] bool rejects(double p_value) const { return adjusted(p_value) <= alpha_; }

 private:
  double alpha_;
  double part_ = 1;
  double left_ = 1;
};

}  // namespace tracegap::stats
