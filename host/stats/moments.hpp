#pragma once

#include <algorithm>
#include <numeric>
#include <span>

namespace tracegap::stats {

struct SampleMoments {
  double mean;
  double variance;  ///< The unbiased one, or 0 for a single value.
};

inline SampleMoments moments_of(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, squares / std::max(count - 1, 1.0)};
}

}  // namespace tracegap::stats
