#include "host/methods/recorded/parted_steps.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "host/systems/logs/codes.hpp"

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

/// A step, with what came just before it.
struct Transition {
  u32 side;
  u32 level;
  Move last;
  u32 action;
  Token seen;
  /// Breaks ties.
  u64 lot;
};

/// Some of each side's, level by level from the last.
std::vector<Transition> sample_of(const Sides& sides) {
  std::array<std::vector<u32>, 2> samples;
  u32 levels = sides.levels;
  u64 steps = 0;
  for (u32 side = 0; side < 2; ++side) {
    const Episodes& episodes = *sides.episodes[side];
    std::vector<u32>& sample = samples[side];
    for (u32 episode = 0; episode < episodes.size(); ++episode) {
      if (hashed(1, episodes.lot(episode)) % episodes.size() < kEpisodesLookedAt)
        sample.push_back(episode);
    }
    std::ranges::sort(sample, std::greater(), [&](u32 it) { return episodes.length(it); });
    levels = sample.empty() ? 0 : std::min(levels, episodes.length(sample[0]));
    for (const u32 episode : sample) steps += std::min(episodes.length(episode), levels);
  }
  const auto stride = static_cast<u32>(steps / 2 / kStepsLookedAt + 1);
  std::vector<Transition> all;
  for (u32 level = std::max(levels, 1U) - 1; level > 0; level -= std::min(stride, level)) {
    for (u32 side = 0; side < 2; ++side) {
      const Episodes& episodes = *sides.episodes[side];
      for (const u32 episode : samples[side]) {
        if (episodes.length(episode) <= level) break;
        const auto [action, seen] = episodes.at(episode, level);
        all.push_back(
            {side, level, episodes.at(episode, level - 1), action, seen, hashed(2, all.size())});
      }
    }
  }
  return all;
}

/// Numbers by size, and words by a hash, since their own order tells which side showed them first.
double place_of(Token token, std::span<const double> sizes) {
  return sizes.empty() ? static_cast<double>(hashed(0, token & TokenEncoding::kEnd))
                       : size_of(stats::Bet::kLogNumbers, token, sizes);
}

double reward_of(Token token) {
  return size_of(stats::Bet::kLogRewards, token, {});
}

/// A context is counted at each level alone, and from each level on, since a change may come late.
bool one_context_differs(const Sides& sides, std::span<const Transition> steps) {
  const u64 all_steps =
      sides.episodes[0]->steps(sides.levels) + sides.episodes[1]->steps(sides.levels);
  const bool do_repeat = all_steps > kStepsForAContext * sides.encoding.observations.names().size();
  const Token context_bits = do_repeat ? TokenEncoding::kEnd : 0;
  std::unordered_map<u64, ValueCounts> from_here_on;
  for (auto step = steps.begin(); step != steps.end();) {
    std::unordered_map<u64, ValueCounts> here;
    const auto add = [&](u64 context, double value) {
      here[context].add(value, step->side);
      from_here_on[context].add(value, step->side);
    };
    for (const u32 level = step->level; step != steps.end() && step->level == level; ++step) {
      const u64 context = hashed(
          hashed(hashed(0, step->last.action), step->last.seen & context_bits), step->action);
      add(context, place_of(step->seen, sides.encoding.sizes));
      if (sides.encoding.reads_rewards)
        add(hashed(context, step->seen & context_bits), reward_of(step->seen));
    }
    for (auto& [context, counts] : here) {
      if (counts.lies_apart() || from_here_on[context].lies_apart()) return true;
    }
  }
  return false;
}

/// A step of each side.
using Match = std::array<const Transition*, 2>;

/// Lehmann's statistic: whether the two values of one side lie below the other's two, less the
/// same with one match turned round. Its mean is 0 if the sides are alike, and at most 1.
double separation(const Match& one, const Match& other, const auto& value_of) {
  const auto lie_apart = [&](u32 turn) {
    const auto span_of = [&](u32 side) {
      return std::minmax({value_of(one[side]->seen), value_of(other[side ^ turn]->seen)});
    };
    const std::array spans{span_of(0), span_of(1)};
    return spans[0].second < spans[1].first || spans[1].second < spans[0].first ? 1.0 : 0.0;
  };
  return lie_apart(0) - lie_apart(1);
}

/// Where observations are many, no one context has steps enough. So each step is matched with the
/// other side's nearest in a block of levels, and a bet runs along the matches.
bool neighbours_differ(std::vector<Transition> steps, std::span<const double> sizes, u32 block) {
  // About the mean of `separation` where two coins differ by a quarter.
  constexpr double kGrossSeparation = 0.0625;
  constexpr double kStake = 0.5;
  // The bet may begin at any match, and passes this by luck once in a thousand runs at most.
  const double enough = std::log(1000.0 * static_cast<double>(steps.size()) / 4);
  const auto group_of = [&](const Transition& it) {
    // A word has no neighbour.
    return std::tuple(it.level / block, it.action,
                      sizes.empty() ? it.last.seen & TokenEncoding::kEnd : 0);
  };
  std::ranges::sort(steps, {}, [&](const Transition& it) {
    return std::tuple(group_of(it), sizes.empty() ? 0 : place_of(it.last.seen, sizes),
                      it.last.action, it.lot);
  });
  std::array<double, 2> log_wealths{};
  const auto wins = [&](double& log_wealth, double score) {
    log_wealth = std::max(log_wealth + std::log1p(kStake * (score - kGrossSeparation)), 0.0);
    return log_wealth > enough;
  };
  const auto observed = [&](Token seen) { return place_of(seen, sizes); };
  std::optional<Match> waiting;
  for (std::size_t i = 1; i < steps.size(); ++i) {
    if (steps[i - 1].side == steps[i].side || group_of(steps[i - 1]) != group_of(steps[i]))
      continue;
    Match match;
    for (const Transition* step : {&steps[i - 1], &steps[i]}) match[step->side] = step;
    ++i;
    const std::optional<Match> before = std::exchange(waiting, match);
    if (!before || group_of(*(*before)[0]) != group_of(*match[0])) continue;
    waiting.reset();
    if (wins(log_wealths[0], separation(*before, match, observed)) ||
        wins(log_wealths[1], separation(*before, match, reward_of)))
      return true;
  }
  return false;
}

}  // namespace

bool steps_differ_grossly(const Sides& sides) {
  const std::vector<Transition> steps = sample_of(sides);
  if (steps.empty()) return false;
  if (one_context_differs(sides, steps)) return true;
  // Codes may be read as sizes here, since only steps from nearly the same number are compared.
  const std::vector<double> sizes = logs::measured_numbers(sides.encoding.observations.names());
  constexpr u32 kGrowth = 6;
  for (u32 block = 1; block <= kGrowth * steps[0].level; block *= kGrowth) {
    if (neighbours_differ(steps, sizes, block)) return true;
  }
  return false;
}

}  // namespace tracegap::recorded
