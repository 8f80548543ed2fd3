#include "host/methods/recorded/reward_levels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace tracegap::recorded {
namespace {

constexpr std::size_t kMostExactLevels = 64;
/// A common reward came this often, and in this share of the steps.
constexpr double kLeastCommonCount = 8;
constexpr double kLeastCommonShare = 1e-3;
/// The bands are narrow in the tails, where a rare penalty or bonus would otherwise be lost.
constexpr std::array kQuantiles{0.002, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 0.998};

constexpr std::array kThresholdQuantiles{0.4, 0.6, 0.2, 0.8, 0.05};

struct Counted {
  RewardLevels::Level level;
  double count;
};

std::vector<Counted> in_bands(const std::vector<Counted>& exact, double total) {
  const auto is_common = [&](const Counted& each) {
    return each.count >= std::max(kLeastCommonCount, kLeastCommonShare * total);
  };
  double rare = 0;
  for (const Counted& each : exact) rare += is_common(each) ? 0 : each.count;

  std::vector<Counted> bands;
  double passed = 0;
  std::ptrdiff_t open = -1;
  for (const Counted& each : exact) {
    const std::ptrdiff_t band =
        is_common(each) ? -1
                        : std::ranges::upper_bound(kQuantiles, passed / rare) - kQuantiles.begin();
    if (band < 0 || band != open) bands.push_back(each);
    bands.back().level.high = each.level.high;
    passed += band < 0 ? 0 : each.count;
    open = band;
  }
  return bands;
}

}  // namespace

RewardLevels::RewardLevels(std::vector<double> sample, const std::vector<double>& others,
                           bool is_exact, live::Tolerance tolerance)
    : tolerance_(tolerance) {
  const auto total = static_cast<double>(sample.size());
  sample.insert(sample.end(), others.begin(), others.end());
  std::erase_if(sample, [](double reward) { return !std::isfinite(reward); });
  std::ranges::sort(sample);
  std::vector<Counted> counted;
  for (const double reward : sample) {
    if (counted.empty() || !are_alike(counted.back().level.low, reward))
      counted.push_back({{reward, reward}, 0});
    counted.back().level.high = reward;
    ++counted.back().count;
  }
  if (!is_exact && counted.size() > kMostExactLevels) counted = in_bands(counted, total);

  for (const auto& [level, count] : counted) {
    if (!levels_.empty()) cuts_.push_back(std::midpoint(levels_.back().high, level.low));
    levels_.push_back(level);
  }
  if (levels_.empty()) levels_.push_back({0, 0});

  for (const double share : kThresholdQuantiles) {
    if (sample.empty()) break;
    const auto level = static_cast<float>(
        level_of(sample[static_cast<std::size_t>(share * static_cast<double>(sample.size()))]));
    if (std::ranges::count(thresholds_, level) == 0) thresholds_.push_back(level);
  }
}

bool RewardLevels::are_alike(double low, double high) const {
  return high - low <=
         tolerance_.absolute + tolerance_.relative * std::max(std::abs(low), std::abs(high));
}

const RewardLevels::Level& RewardLevels::find(double reward) const {
  return levels_[static_cast<std::size_t>(std::ranges::upper_bound(cuts_, reward) - cuts_.begin())];
}

double RewardLevels::level_of(double reward) const {
  if (std::isnan(reward)) return std::numeric_limits<double>::quiet_NaN();
  return std::isinf(reward) ? reward : find(reward).low + 0.0;
}

std::optional<RewardLevels::Level> RewardLevels::band_of(double reward) const {
  // A token holds its level in single precision.
  const auto level = std::ranges::find(levels_, static_cast<float>(reward), [](const Level& each) {
    return static_cast<float>(each.low);
  });
  if (level == levels_.end() || are_alike(level->low, level->high)) return std::nullopt;
  return *level;
}

}  // namespace tracegap::recorded
