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

/// A surprise under this share of the other side's is no rival to it.
constexpr double kRivalSurprise = 0.25;

std::string doubt_of_variation(const char* subject, const char* how) {
  return fmt::format(
      "{} varies by itself, {}, which may be all that told them apart. Something lasts across "
      "resets, such as a wrapper's running statistics or a parameter that is drawn once. Freeze it "
      "or draw it at each reset, or give `independent` if nothing does.",
      subject, how);
}

/// Null if it can make none.
std::shared_ptr<Simulator> new_instance(live::LiveSystems& systems, Simulator& own, u64 seed) {
  std::shared_ptr<Simulator> instance = systems.goes_on() ? own.another_instance() : nullptr;
  if (!instance) return nullptr;
  systems.context().attend(instance);
  // 31 bits, which every simulator takes.
  instance->seed(seed >> 33);
  return instance;
}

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
      result_.doubt = doubt_of_variation(
          "Each side", has_instances_ ? "between its instances or as it runs" : "as it runs");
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
    std::shared_ptr<Simulator> instance = new_instance(systems_, *own, next_seed());
    has_instances_ = has_instances_ || instance;
    return instance ? instance : own;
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

std::optional<IndependenceCheck> check_by_reference(live::LiveSystems& systems,
                                                    const CriticSettings& settings,
                                                    Reference& reference,
                                                    std::span<const SharedPair> pairs) {
  constexpr u64 kNewInstances = 3;
  constexpr std::size_t kPairsToRepeat = 3;
  if (settings.independent || !reference.is_exact()) return std::nullopt;
  // By the worst field, so that it is the log of the size of a miss.
  const auto worst_surprise = [&](const live::Episode& episode) {
    double most = 0;
    for (const live::TransitionView& step : steps_in({&episode, 1})) {
      for (Eigen::Index field = 0; field < reference.usual_miss().size(); ++field)
        most = std::max(most, reference.surprise(step, field));
    }
    return most;
  };
  const u32 side = reference.side();
  const auto mean_of = [&](u32 of, std::span<const SharedPair> some) {
    std::array<Spread, 2> both;
    for (const SharedPair& pair : some) {
      both[0].add(reference.surprise(pair->sides[of]) - reference.usual_surprise());
      both[1].add(worst_surprise(pair->sides[of]));
    }
    return std::array{both[0].mean(), both[1].mean()};
  };
  const auto rivals = [&](std::span<const SharedPair> own, std::span<const SharedPair> others) {
    const auto [own_mean, own_worst] = mean_of(side, own);
    const auto [others_mean, others_worst] = mean_of(1 - side, others);
    return own_mean > kRivalSurprise * others_mean &&
           others_worst - own_worst < std::log(kDwarfingGap);
  };
  IndependenceCheck doubtful{
      doubt_of_variation(side == 0 ? "The first" : "The second", "between its instances")};
  // The lanes of a vector environment are instances too.
  if (rivals(pairs, pairs)) return systems.batch(side) > 1 ? std::optional(doubtful) : std::nullopt;

  const std::span<const SharedPair> repeated = pairs.first(std::min(pairs.size(), kPairsToRepeat));
  std::vector<Tester> testers;
  u64 steps = 0;
  for (const SharedPair& pair : repeated) {
    const u32 length = std::max(pair->sides[1 - side].steps(), 1U);
    testers.push_back(pair->tester ? *pair->tester : Tester{length, {{}}});
    steps += testers.back().length = length;
  }
  live::Recorder recorder(systems, settings);
  live::Player player(systems, recorder, settings.max_memory / 8);
  player.play_only(side);
  const std::shared_ptr<Simulator> own = systems.side(side).shared_simulator();
  IndependenceCheck result;
  for (u64 i = 0; i < kNewInstances && steps <= systems.context().steps_left(); ++i) {
    const std::shared_ptr<Simulator> instance =
        new_instance(systems, *own, hashed(~settings.seed, i));
    if (!instance) break;
    systems.side(side).use(instance);
    std::vector<EpisodePair> played = player.play(testers);
    systems.side(side).use(own);
    result.runs += played.size();
    for (EpisodePair& pair : played) reference.mark_misses({&pair.sides[side], 1});
    if (!played.empty() && rivals(shared(std::move(played)), repeated)) return doubtful;
  }
  return result;
}

IndependenceCheck check_independence(live::LiveSystems& systems, const CriticSettings& settings,
                                     u64 steps, u64 most_runs, const Agent& agent) {
  // Dependence on one side alone is a difference.
  if (settings.independent || systems.has_model()) return {};
  return VariationCheck(systems, settings, steps, most_runs, agent).run();
}

}  // namespace tracegap::transitions
