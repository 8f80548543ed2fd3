// The digits that a log's real numbers were rounded to.
#pragma once

#include <vector>

#include "host/systems/logs/log_data.hpp"

namespace tracegap::recorded {

struct Precision {
  /// Past these, the default tolerance allows for the rounding.
  static constexpr int kMostDigits = 6;
  static constexpr int kAll = kMostDigits + 1;

  int decimals = kAll;
  int significant = kAll;
  /// Of the significand, where it was stored in half precision.
  static constexpr int kAllBits = 53;
  int bits = kAllBits;

  bool operator==(const Precision&) const = default;
  /// Whether some numbers were rounded to the decimals, and others to the significant digits.
  [[nodiscard]] bool is_mixed() const { return decimals < kAll && significant < kAll; }
  [[nodiscard]] double rounded(double number) const;
};

/// One for each of its numbers. Empty if it holds none.
std::vector<Precision> precisions_of(const logs::LogSeries& series);

}  // namespace tracegap::recorded
