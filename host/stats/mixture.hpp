#pragma once

#include <cmath>
#include <limits>
#include <stdexcept>

namespace tracegap::stats {

/// The wealth of gamblers who started with shares of one unit. It is an e-value if each of theirs
/// is. A share that is never added counts as lost.
class Mixture {
 public:
  /// Returns whether this one is the richest so far.
  bool add(double share, double log_wealth) {
    shares_ += share;
    if (shares_ > 1 + kRounding) throw std::logic_error("a mixture's shares add up to over 1");
    const double held = std::log(share) + log_wealth;
    if (std::isinf(held) && held < 0) return false;
    if (held <= richest_) {
      over_richest_ += std::exp(held - richest_);
      return false;
    }
    over_richest_ = over_richest_ * std::exp(richest_ - held) + 1;
    richest_ = held;
    return true;
  }

  [[nodiscard]] double log_wealth() const { return richest_ + std::log(over_richest_); }

 private:
  static constexpr double kRounding = 1e-6;

  double shares_ = 0;
  double richest_ = -std::numeric_limits<double>::infinity();
  double over_richest_ = 0;
};

}  // namespace tracegap::stats
