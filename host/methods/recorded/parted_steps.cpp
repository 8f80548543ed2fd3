#include "host/methods/recorded/parted_steps.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

namespace tracegap::recorded {
namespace {

/// Of each side.
constexpr u32 kEpisodesLookedAt = 2000;
constexpr u64 kStepsLookedAt = 100'000;
/// With fewer steps for each observation, the last one is no context.
constexpr u64 kStepsForAContext = 10;

/// What the two sides showed in one context.
class ValueCounts {
 public:
  void add(double value, u32 side) {
    ++counts_[value][side];
    ++draws_[side];
  }

  /// It looks again only once it has grown by a quarter.
  bool lies_apart() {
    constexpr double kGrossVariation = 0.25;
    if (draws_[0] == 0 || draws_[1] == 0 || draws_[0] + draws_[1] < next_look_) return false;
    next_look_ = 1.25 * (draws_[0] + draws_[1]);
    return least_variation() > kGrossVariation;
  }

 private:
  /// A lower bound on the total variation between the sides' laws. On independent draws it fails
  /// with a chance of about exp(-kEvidence), by the inequalities of DKW and of McDiarmid.
  [[nodiscard]] double least_variation() const {
    constexpr double kEvidence = 7;
    double below = 0;
    double by_size = 0;
    double by_value = 0;
    for (const auto& [value, counts] : counts_) {
      const double gap = counts[0] / draws_[0] - counts[1] / draws_[1];
      below += gap;
      by_size = std::max(by_size, std::abs(below));
      by_value += std::abs(gap) / 2;
    }
    const double variance = 1 / draws_[0] + 1 / draws_[1];
    const double bias = std::sqrt(static_cast<double>(counts_.size()) * variance) / 2;
    return std::max(by_size, by_value - bias) - std::sqrt(kEvidence * variance / 2);
  }

  std::map<double, std::array<double, 2>> counts_;
  std::array<double, 2> draws_{};
  double next_look_ = 0;
};

/// A random few, from the longest down.
std::vector<u32> sample_of(const Episodes& episodes) {
  std::vector<u32> sample;
  for (u32 episode = 0; episode < episodes.size(); ++episode) {
    if (hashed(1, episodes.lot(episode)) % episodes.size() < kEpisodesLookedAt)
      sample.push_back(episode);
  }
  std::ranges::sort(sample, std::greater(), [&](u32 episode) { return episodes.length(episode); });
  return sample;
}

}  // namespace

// A context is counted at each level alone, and from each level on, since a change may come late.
bool steps_differ_grossly(const Sides& sides) {
  const std::array samples{sample_of(*sides.episodes[0]), sample_of(*sides.episodes[1])};
  u32 levels = sides.levels;
  u64 steps = 0;
  u64 all_steps = 0;
  for (u32 side = 0; side < 2; ++side) {
    const Episodes& episodes = *sides.episodes[side];
    levels = samples[side].empty() ? 0 : std::min(levels, episodes.length(samples[side][0]));
    for (const u32 episode : samples[side]) steps += std::min(episodes.length(episode), levels);
    all_steps += episodes.steps(sides.levels);
  }
  const std::span<const double> sizes = sides.encoding.sizes;
  const bool do_repeat = all_steps > kStepsForAContext * sides.encoding.observations.names().size();
  const Token context_bits = do_repeat ? TokenEncoding::kEnd : 0;
  const auto stride = static_cast<u32>(steps / 2 / kStepsLookedAt + 1);
  std::unordered_map<u64, ValueCounts> from_here_on;
  for (u32 level = std::max(levels, 1U) - 1; level > 0; level -= std::min(stride, level)) {
    std::unordered_map<u64, ValueCounts> here;
    const auto add = [&](u64 context, double value, u32 side) {
      here[context].add(value, side);
      from_here_on[context].add(value, side);
    };
    for (u32 side = 0; side < 2; ++side) {
      const Episodes& episodes = *sides.episodes[side];
      for (const u32 episode : samples[side]) {
        if (episodes.length(episode) <= level) break;
        const Move last = episodes.at(episode, level - 1);
        const auto [action, seen] = episodes.at(episode, level);
        const u64 context =
            hashed(hashed(hashed(0, last.action), last.seen & context_bits), action);
        // The symbols' own order tells which side showed them first.
        add(context,
            sizes.empty() ? static_cast<double>(hashed(0, seen & TokenEncoding::kEnd))
                          : size_of(stats::Bet::kLogNumbers, seen, sizes),
            side);
        if (sides.encoding.reads_rewards)
          add(hashed(context, seen & context_bits), size_of(stats::Bet::kLogRewards, seen, {}),
              side);
      }
    }
    for (auto& [context, counts] : here) {
      if (counts.lies_apart() || from_here_on[context].lies_apart()) return true;
    }
  }
  return false;
}

}  // namespace tracegap::recorded
