#include "host/methods/closeness/chance_bounds.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tracegap::closeness {
namespace {

/// An observation's level depends on its unknown chance, which is taken to be at least its rate
/// over this. Where the counts do not rule out less, it is rare.
constexpr double kRateOverFloor = 4;
/// The Kullback-Leibler divergence from a rate to that floor is at least the rate times this.
constexpr double kCostOfFloor = 2 * std::numbers::ln2 - (1 - 1 / kRateOverFloor);

/// How far a chance may lie to one side of its rate.
struct Radius {
  double most;
  /// With only a share s of the divergence, it is at most the root of s times this.
  double squared_scale;
};

/// Upwards, within a Kullback-Leibler divergence. `rest` is 1 - rate. By Jensen's inequality, a
/// distance d costs at least d^2 / 2 over the variance at rate + 2d / 3.
Radius radius_of(double rate, double rest, double divergence) {
  const double square = 1 + 8 * divergence / 9;
  const double half_linear = 2 * divergence * (rest - rate) / 3;
  const double root =
      (half_linear + std::sqrt(half_linear * half_linear + 2 * divergence * rate * rest * square)) /
      square;
  const double most = std::min({root, rest, rate == 0 ? divergence : 1});
  const double to_widest = std::clamp(0.5 - rate, 0.0, 2 * most / 3);
  return {most, 2 * divergence * (rate + to_widest) * (rest - to_widest)};
}

/// The two systems share one divergence.
double joint_radius(const Radius& first, const Radius& second) {
  return std::min(first.most + second.most, std::sqrt(first.squared_scale + second.squared_scale));
}

}  // namespace

// A mixture is at least the best fit's likelihood over 2 sqrt(n).
EdgeConfidence::EdgeConfidence(const Totals& visits, double surprise)
    : visits_(as_doubles(visits)),
      surprise_(surprise + std::log(4 * std::sqrt(visits_[0] * visits_[1]))) {}

ChanceBounds EdgeConfidence::of(const Totals& seen) const {
  const std::array rates{as_double(seen[0]) / visits_[0], as_double(seen[1]) / visits_[1]};
  const double mean = (rates[0] + rates[1]) / 2;
  const double floor = std::max(mean / kRateOverFloor, 1 / (visits_[0] + visits_[1]));
  const double allowed = surprise_ - std::log(floor);
  const bool is_rare = 2 * std::min(visits_[0], visits_[1]) * mean * kCostOfFloor <= allowed;

  ChanceBounds bounds{};
  std::array<Radius, 2> up{};
  std::array<Radius, 2> down{};
  for (std::size_t side = 0; side < 2; ++side) {
    const double rate = rates[side];
    const double rest = (visits_[side] - as_double(seen[side])) / visits_[side];
    up[side] = radius_of(rate, rest, allowed / visits_[side]);
    if (is_rare) {
      bounds.chance[side] = {0, std::min(std::max(rate + up[side].most, 2 * floor), 1.0)};
    } else {
      down[side] = radius_of(rest, rate, allowed / visits_[side]);
      bounds.chance[side] = {rate - down[side].most, rate + up[side].most};
    }
  }
  if (is_rare) {
    bounds.gap = {0, std::max(bounds.chance[0].high, bounds.chance[1].high)};
    return bounds;
  }
  const double highest = rates[0] - rates[1] + joint_radius(up[0], down[1]);
  const double lowest = rates[0] - rates[1] - joint_radius(down[0], up[1]);
  bounds.gap = {std::max({lowest, -highest, 0.0}), std::max(highest, -lowest)};
  bounds.least_mean = std::max((bounds.chance[0].low + bounds.chance[1].low) / 2, floor);
  return bounds;
}

double EdgeConfidence::most_mass(const Totals& seen, double cost) const {
  const double allowed = surprise_ + cost;
  // A chance that never came up costs at least itself at each visit.
  if (seen == Totals{}) return allowed / (2 * std::min(visits_[0], visits_[1]));
  double rates = 0;
  std::array<Radius, 2> up{};
  for (std::size_t side = 0; side < 2; ++side) {
    const double rate = as_double(seen[side]) / visits_[side];
    rates += rate;
    up[side] = radius_of(rate, 1 - rate, allowed / visits_[side]);
  }
  return (rates + joint_radius(up[0], up[1])) / 2;
}

}  // namespace tracegap::closeness
