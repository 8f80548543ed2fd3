#include "host/methods/transitions/independence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "host/methods/transitions/statistics.hpp"
#include "host/systems/live/player.hpp"

namespace tracegap::transitions {
namespace {

/// Each is an instance of its own, where there can be several.
constexpr std::size_t kStretches = 4;
constexpr u64 kLeastInAStretch = 16;
constexpr u64 kMostInAStretch = 1024;
/// On a side. Fewer often miss what a quick verdict rested on.
constexpr u64 kLeastSteps = 2000;
/// Many short episodes show more of what lasts between them than a few long ones.
constexpr u64 kEpisodesWanted = 128;
constexpr u32 kShortestEpisode = 8;
constexpr u32 kLongestEpisode = 64;
/// A side that may vary, at the first level, plays on to this many times the episodes. It varies
/// if it then passes the second, as two independent sides do once in 10,000 times.
constexpr double kSuspicion = 0.15;
constexpr u64 kGrowthOnSuspicion = 4;
constexpr double kProof = 0.01;
/// What a side keeps may drift for longer than any run, so a gap must be this many of its
/// episodes' deviations, and not merely significant.
constexpr double kDwarfingGap = 20;

class VariationCheck {
 public:
  VariationCheck(live::LiveSystems& systems, const CriticSettings& settings, u64 steps,
                 u64 most_runs, const Agent& agent)
      : systems_(systems),
        settings_(settings),
        agent_(agent),
        steps_(std::max(steps, kLeastSteps)),
        most_runs_(most_runs),
        length_(static_cast<u32>(
            std::clamp<u64>(steps / kEpisodesWanted, kShortestEpisode, kLongestEpisode))),
        recorder_(systems, settings),
        player_(systems, recorder_, settings.max_memory / 8) {
    length_ = std::min(length_, settings.episode_limit.value_or(length_));
  }

  IndependenceCheck run() && {
    if (varies(0) && varies(1) && !has_dwarfing_gap()) {
      result_.doubt = fmt::format(
          "Each side varies by itself, {}, which may be all that told them apart. Something lasts "
          "across resets, such as a wrapper's running statistics or a parameter that is drawn "
          "once. Freeze it or draw it at each reset, or give `independent` if nothing does.",
          has_instances_ ? "between its instances or as it runs" : "as it runs");
    }
    return std::move(result_);
  }

 private:
  struct Stretch {
    std::shared_ptr<Simulator> instance;
    std::vector<SharedPair> episodes{};
    /// For each episode, its place in the instance's batch.
    std::vector<u32> lanes{};
  };

  /// Returns the steps taken.
  u64 play(u32 side, Stretch& stretch, u64 size) {
    const std::shared_ptr<Simulator> own = systems_.side(side).shared_simulator();
    systems_.side(side).use(stretch.instance);
    player_.play_only(side);
    const u64 before = systems_.context().steps;
    while (stretch.episodes.size() < size) {
      const auto count =
          static_cast<u32>(std::min({size - stretch.episodes.size(), most_runs_ - result_.runs,
                                     systems_.context().steps_left() / length_}));
      std::vector<Tester> testers;
      testers.reserve(count);
      for (u32 i = 0; i < count; ++i)
        testers.push_back({length_, {{.seed = static_cast<u32>(next_seed())}}});
      std::vector<EpisodePair> played =
          agent_ ? player_.play(agent_, count, length_) : player_.play(testers);
      if (played.empty()) break;
      result_.runs += count;
      for (u32 i = 0; i < count; ++i) {
        stretch.episodes.push_back(std::make_shared<const EpisodePair>(std::move(played[i])));
        stretch.lanes.push_back(i % systems_.batch(side));
      }
    }
    systems_.side(side).use(own);
    return systems_.context().steps - before;
  }

  std::shared_ptr<Simulator> another_instance(const std::shared_ptr<Simulator>& own) {
    std::shared_ptr<Simulator> instance = systems_.goes_on() ? own->another_instance() : nullptr;
    if (!instance) return own;
    has_instances_ = true;
    systems_.context().attend(instance);
    // 31 bits, which every simulator takes.
    instance->seed(next_seed() >> 33);
    return instance;
  }

  double dependence_of(u32 side, const std::vector<Stretch>& stretches) {
    episodes_[side].clear();
    for (const Stretch& stretch : stretches)
      std::ranges::copy(stretch.episodes, std::back_inserter(episodes_[side]));
    if (episodes_[side].size() < kLeastInAStretch || systems_.stopped()) return 1;
    std::vector<stats::Series> statistics;
    for (stats::Contrast& contrast : episode_statistics(
             recorder_.layout(), {settings_.atol, settings_.rtol}, episodes_[side], next_seed()))
      statistics.push_back(std::move(side == 0 ? contrast.first : contrast.second));
    const double by_time = stats::dependence_p_value(statistics, next_seed());
    if (systems_.batch(side) == 1 || by_time <= kProof / 2) return by_time;
    sort_by_lane(stretches, statistics);
    return 2 * std::min(by_time, stats::dependence_p_value(statistics, next_seed()));
  }

  /// The lanes of a vector environment are instances too.
  static void sort_by_lane(const std::vector<Stretch>& stretches,
                           std::vector<stats::Series>& statistics) {
    std::vector<std::tuple<std::size_t, u32, std::size_t>> order;
    for (std::size_t i = 0; i < stretches.size(); ++i) {
      const bool is_another = stretches[i].instance != stretches[0].instance;
      for (const u32 lane : stretches[i].lanes)
        order.emplace_back(is_another ? i : 0, lane, order.size());
    }
    std::ranges::sort(order);
    for (stats::Series& series : statistics) {
      const stats::Series by_time = std::exchange(series, {});
      for (const auto& [instance, lane, episode] : order) series.push_back(by_time[episode]);
    }
  }

  bool varies(u32 side) {
    const std::shared_ptr<Simulator> own = systems_.side(side).shared_simulator();
    std::vector<Stretch> stretches{{own}};
    const u64 cost = play(side, stretches[0], kLeastInAStretch) / kLeastInAStretch + 1;
    if (stretches[0].episodes.size() < kLeastInAStretch) return false;

    // What is left of the budget must do for both sides.
    const u64 affordable =
        std::min({most_transitions_to_sum_up(recorder_.layout(), settings_.max_memory) / cost,
                  systems_.context().steps_left() / cost / (2 - side),
                  (most_runs_ - result_.runs) / (2 - side)});
    const auto size_for = [&](u64 steps) {
      return std::max(std::min(steps / cost, affordable) / kStretches, kLeastInAStretch);
    };
    const u64 size = std::min(size_for(steps_), kMostInAStretch);
    while (stretches.size() < kStretches) stretches.push_back({another_instance(own)});
    for (Stretch& stretch : stretches) play(side, stretch, size);
    const double first_look = dependence_of(side, stretches);
    if (first_look <= kProof || first_look > kSuspicion) return first_look <= kProof;

    const u64 larger = size_for(kGrowthOnSuspicion * kStretches * size * cost);
    // One instance's episodes stay in the order in which they were played.
    if (stretches.back().instance == own) {
      play(side, stretches.back(), kStretches * larger - (kStretches - 1) * size);
    } else {
      for (Stretch& stretch : stretches) play(side, stretch, larger);
    }
    return dependence_of(side, stretches) <= kProof;
  }

  /// In the mean of any one number of a row, or of the length.
  [[nodiscard]] bool has_dwarfing_gap() const {
    for (std::size_t place = 0; place < recorder_.layout().width(); ++place) {
      std::array<Spread, 2> means;
      for (u32 side = 0; side < 2; ++side) {
        for (const SharedPair& pair : episodes_[side]) {
          const live::Episode& episode = pair->sides[side];
          Spread steps;
          for (u32 step = 1; step <= episode.steps(); ++step) steps.add(episode[step].after[place]);
          means[side].add(steps.mean());
        }
      }
      const double slack = std::max(means[0].deviation(), means[1].deviation()) + settings_.atol +
                           settings_.rtol * std::abs(means[0].mean());
      if (std::abs(means[0].mean() - means[1].mean()) > kDwarfingGap * slack) return true;
    }
    return false;
  }

  u64 next_seed() { return hashed(~settings_.seed, ++seeds_used_); }

  live::LiveSystems& systems_;
  const CriticSettings& settings_;
  const Agent& agent_;
  u64 steps_;
  u64 most_runs_;
  u32 length_;
  live::Recorder recorder_;
  live::Player player_;
  std::array<std::vector<SharedPair>, 2> episodes_;
  u64 seeds_used_ = 0;
  bool has_instances_ = false;
  IndependenceCheck result_;
};

}  // namespace

IndependenceCheck check_independence(live::LiveSystems& systems, const CriticSettings& settings,
                                     u64 steps, u64 most_runs, const Agent& agent) {
  // Dependence on one side alone is a difference.
  if (settings.independent || systems.has_model()) return {};
  return VariationCheck(systems, settings, steps, most_runs, agent).run();
}

}  // namespace tracegap::transitions
