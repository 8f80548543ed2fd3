#include "host/stats/reward.hpp"

#include <boost/math/distributions/normal.hpp>
#include <cmath>

namespace tracegap::stats {

ValueEstimator::ValueEstimator(double alpha)
    : z_(quantile(complement(boost::math::normal(), alpha / 2))) {}

// Given their counts, steps err independently, so the variances add on the way up.
TesterValue ValueEstimator::back_up(std::array<double, 2> draws, double discount,
                                    const std::vector<StepOutcome>& outcomes) const {
  StepReward reward{draws};
  TesterValue value;
  for (const auto& [p, later] : outcomes) {
    reward.add(p[0], p[1]);
    const double weight = discount * p[0] * p[1];
    value.mean += weight * later.mean;
    value.variance += weight * weight * later.variance;
    value.unexplored += weight * later.unexplored;
  }
  value.mean += reward.mean();
  const double resolution = reward.resolution();
  value.variance += reward.null_variance() + std::pow(z_ * z_ * std::pow(resolution, 3), 2);
  for (std::size_t side = 0; side < 2; ++side) {
    // Of the value's slopes with respect to this system's rates.
    double mean = 0;
    double mean_square = 0;
    std::array<double, 2> range{};
    for (const auto& [p, later] : outcomes) {
      const double slope = 2 * (p[side] - p[1 - side]) + discount * p[1 - side] * later.mean;
      mean += p[side] * slope;
      mean_square += p[side] * slope * slope;
      range = {std::min(range[0], slope), std::max(range[1], slope)};
    }
    // z^2 draws of the most telling outcome are added. Without them an outcome that has been rare
    // or absent would count as certain, and the interval would be too narrow.
    const double unseen = z_ * std::max(range[1] - mean, mean - range[0]) / draws[side];
    value.variance += std::max(mean_square - mean * mean, 0.0) / draws[side] + unseen * unseen;
  }
  return value;
}

Estimate ValueEstimator::interval(const TesterValue& value) const {
  const auto clamped = [](double end) { return std::clamp(end, 0.0, kMostDivergence); };
  // A low estimate comes with a low variance, so the upper end is taken at the variance that it
  // would have: about in proportion to the value.
  const double margin = z_ * std::sqrt(value.variance);
  const double growth = margin == 0 ? 0 : margin * margin / std::max(value.mean, margin / 2) / 2;
  return {clamped(value.mean), clamped(value.mean - margin),
          clamped(std::max(value.mean, 0.0) + growth + std::hypot(growth, margin) +
                  kMostDivergence * value.unexplored)};
}

}  // namespace tracegap::stats
