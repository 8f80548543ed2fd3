#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace tracegap::transitions {

/// Stands in for a spread of 0, which nothing could be divided by.
inline constexpr double kLeastSpread = 1e-18;

/// 0 if there are no values.
inline double quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  const auto at = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

/// Welford's running mean and deviation.
class Spread {
 public:
  void add(double value) {
    const double gap = value - mean_;
    mean_ += gap / ++count_;
    squares_ += gap * (value - mean_);
  }

  [[nodiscard]] double count() const { return count_; }
  [[nodiscard]] double mean() const { return mean_; }
  [[nodiscard]] double deviation() const { return std::sqrt(squares_ / std::max(count_, 1.0)); }

 private:
  double count_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

}  // namespace tracegap::transitions
