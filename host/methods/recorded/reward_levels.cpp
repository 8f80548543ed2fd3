#include "host/methods/recorded/reward_levels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/core/heuristic.hpp"

namespace tracegap::recorded {
namespace {

Heuristic reward_bands{"logs", "reward-bands"};

constexpr std::size_t kMostExactLevels = 64;
/// A common reward came this often, and in this share of the steps.
constexpr double kLeastCommonCount = 8;
constexpr double kLeastCommonShare = 1e-3;
/// The bands are narrow in the tails, where a rare penalty or bonus would otherwise be lost.
constexpr std::array kQuantiles{0.002, 0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 0.998};

/// Joins each run of rare levels that lie between two quantiles of the rare rewards.
void join_into_bands(std::vector<RewardLevels::Level>& levels, double least_common) {
  double rare = 0;
  for (const auto& level : levels) rare += level.count < least_common ? level.count : 0;
  double passed = 0;
  const double* open = nullptr;
  for (const auto& level : std::exchange(levels, {})) {
    const bool is_rare = level.count < least_common;
    const double* band = is_rare ? std::ranges::upper_bound(kQuantiles, passed / rare) : nullptr;
    if (!is_rare || band != open) levels.push_back(level);
    levels.back().high = level.high;
    passed += is_rare ? level.count : 0;
    open = band;
  }
}

}  // namespace

RewardLevels::RewardLevels(std::vector<double> sample, const std::vector<double>& others,
                           bool is_exact, live::Tolerance tolerance)
    : tolerance_(tolerance) {
  const double least_common =
      std::max(kLeastCommonCount, kLeastCommonShare * static_cast<double>(sample.size()));
  sample.insert(sample.end(), others.begin(), others.end());
  std::erase_if(sample, [](double reward) { return !std::isfinite(reward); });
  std::ranges::sort(sample);
  if (sample.empty()) sample = {0};
  for (const double reward : sample) {
    if (levels_.empty() || !are_alike(levels_.back().low, reward)) levels_.push_back({reward});
    levels_.back().high = reward;
    ++levels_.back().count;
  }
  if (reward_bands && !is_exact && levels_.size() > kMostExactLevels)
    join_into_bands(levels_, least_common);
}

bool RewardLevels::are_alike(double low, double high) const {
  return high - low <=
         tolerance_.absolute + tolerance_.relative * std::max(std::abs(low), std::abs(high));
}

double RewardLevels::level_of(double reward) const {
  if (!std::isfinite(reward)) return std::isnan(reward) ? std::nan("") : reward;
  auto nearest =
      std::ranges::upper_bound(levels_.begin() + 1, levels_.end(), reward, {}, &Level::low);
  if (nearest == levels_.end() || reward < std::midpoint(nearest[-1].high, nearest->low)) --nearest;
  return nearest->low + 0.0;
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
