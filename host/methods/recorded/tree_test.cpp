#include "host/methods/recorded/tree_test.hpp"

#include <algorithm>

#include "host/methods/recorded/assumptions.hpp"
#include "host/methods/recorded/witness.hpp"

namespace tracegap::recorded {
namespace {

/// Of alpha, where rewards get a walk of their own.
constexpr double kObservationsShare = 0.7;
/// About what spreading the wealth over families, groups and stakes takes from its log.
constexpr double kCostOfSpreading = 7;
/// A second look at a difference that is already found need only pass at this level.
constexpr double kCorroboration = 0.2;
/// The rewards that levels are made from.
constexpr u64 kSampledRewards = 200'000;

/// A walk, with its p-value held against the whole run's alpha.
struct Look : WalkResult {
  TreeReading reading{};
};

class TreeTest {
 public:
  TreeTest(const Recordings& recordings, const TreePlan& plan, const Settings& settings,
           RunContext& context)
      : in_(recordings), plan_(plan), settings_(settings), context_(context) {
    encoding_.ends_by_a_step =
        !encoding_.has_actions && std::ranges::all_of(in_.stocks, [](const auto& store) {
          return store && store->front().data().is_complete;
        });
    for (u32 side = 0; side < 2; ++side) {
      const std::optional<EpisodeStore>& store = in_.stocks[side];
      if (store) episodes_[side].emplace(encoding_, &*store).catch_up();
      if (!store && in_.runner != nullptr)
        episodes_[side].emplace(encoding_, nullptr, ~settings.seed);
      sides_.episodes[side] = episodes_[side] ? &*episodes_[side] : nullptr;
    }
  }

  // Where a run stops may depend on what it saw, so it stops only at sizes that are fixed
  // beforehand. The full size has half of alpha, and the others share the rest.
  std::optional<TreeReading> run(Comparison& result, LogComparison& logs) && {
    result.stopped = grows_ ? Stop::kEpisodes : Stop::kEndOfLog;
    const std::vector<u64> sizes = grows_ ? in_.growth.sizes() : std::vector<u64>();
    stats::Ledger alpha = plan_.alpha;
    u64 reached = 0;
    for (const u64 size : sizes) {
      encoding_.reads_rewards = false;
      if (!in_.growth.grow_to(size, levels_, episodes_)) {
        result.stopped = in_.growth.stopped();
        break;
      }
      reached = size;
      const bool is_full = size == sizes.back();
      alpha = plan_.alpha.take(is_full ? 0.5 : 0.5 / static_cast<double>(sizes.size()));
      if (!settings_.early_stop || size < EpisodeStore::kFirstDraw || is_full) continue;
      Look early = look(alpha);
      result.p_value = early.systems.p_value;
      if (!rejects(early.systems)) continue;
      result.stopped = Stop::kVerdict;
      return conclude(std::move(early), result, logs);
    }
    result.p_value = 1;
    for (u32 side = 0; side < 2; ++side) {
      const std::optional<EpisodeStore>& store = in_.stocks[side];
      std::optional<Episodes>& episodes = episodes_[side];
      if (store && store->is_continuous()) return std::nullopt;
      if (episodes && in_.growth.grows(side)) episodes->keep_first(static_cast<u32>(reached));
    }
    return conclude(look(alpha), result, logs);
  }

 private:
  [[nodiscard]] bool rejects(const BetResult& bets) const {
    return bets.p_value <= settings_.alpha;
  }
  [[nodiscard]] u64 steps_of(u32 side) const {
    return sides_.episodes[side] != nullptr ? sides_.episodes[side]->steps(levels_) : 0;
  }

  [[nodiscard]] RewardLevels reward_levels() const {
    const u64 one_in = (steps_of(0) + steps_of(1)) / kSampledRewards + 1;
    std::vector<double> sample;
    std::vector<double> others;
    for (const std::optional<Episodes>& episodes : episodes_) {
      if (episodes) episodes->list_rewards(one_in, sample, others);
    }
    if (plan_.model != nullptr) {
      for (const auto& [observation, reward] : own_system(*plan_.model, true).parts)
        others.push_back(encoding_.rounded(reward));
    }
    return {std::move(sample), others, plan_.model != nullptr, {settings_.atol, settings_.rtol}};
  }

  void read_rewards(bool wanted) {
    encoding_.reads_rewards = wanted;
    if (plan_.model != nullptr) sides_.forecaster = &forecaster_.emplace(*plan_.model, encoding_);
  }

  Look walk_with(bool rewards, const stats::Ledger& alpha) {
    read_rewards(rewards);
    // What was drawn within the time limit is read whole.
    Look look{walk(sides_,
                   {levels_, settings_.horizon + resets_, settings_.gamma, settings_.max_memory / 4,
                    are_recordings_},
                   [&] { return grows_ || context_.goes_on(); })};
    look.systems.p_value = alpha.adjusted(look.systems.p_value);
    look.reading.could_have_found = look.gross_evidence >= alpha.log_goal() + kCostOfSpreading;
    SideCounts steps{};
    SideCounts ends{};
    for (u32 side = 0; side < 2; ++side) {
      if (!in_.stocks[side]) continue;
      const auto all = static_cast<double>(steps_of(side));
      steps[side] = all > 0 ? static_cast<double>(look.steps_compared[side]) / all : 1;
      ends[side] = static_cast<double>(look.ends_compared[side]) / in_.stocks[side]->size();
    }
    look.reading.share_compared = std::ranges::max(steps);
    look.reading.least_share = std::min(look.reading.share_compared, std::ranges::max(ends));
    return look;
  }

  /// Observations alone come first, so that rewards leave their divergence as it is. The encoding
  /// is left as it was for the walk that this returns.
  Look look(stats::Ledger alpha) {
    const bool are_observed = settings_.matching.observe_rewards;
    const bool has_rewards = encoding_.compares_rewards && (in_.runner == nullptr || are_observed ||
                                                            in_.runner->states_rewards());
    if (has_rewards) encoding_.reward_levels = reward_levels();
    if (!has_rewards || are_observed) return walk_with(has_rewards, alpha);

    Look plain = walk_with(false, alpha.take(kObservationsShare));
    if (rejects(plain.systems)) {
      if (!encoding_.has_actions || settings_.open_loop || settings_.same_policy) return plain;
      // A policy that reacts to rewards can make observations differ after one history of
      // observations. Such a difference goes once the histories hold the rewards too.
      const Look paid = walk_with(true, plan_.alpha);
      plain.reading.may_rest_on_rewards =
          (!are_recordings_ || rejects(paid.actions)) && paid.systems.p_value > kCorroboration &&
          2 * paid.reading.share_compared >= plain.reading.share_compared;
    } else {
      Look paid = walk_with(true, alpha.take_rest());
      if (rejects(paid.systems)) return paid;
      plain.systems.p_value = std::min(plain.systems.p_value, paid.systems.p_value);
      std::ranges::copy(paid.systems.families, std::back_inserter(plain.systems.families));
      plain.reading.least_share = std::min(plain.reading.least_share, paid.reading.least_share);
      plain.reading.could_have_found =
          plain.reading.could_have_found && paid.reading.could_have_found;
      plain.is_cut_short = paid.is_cut_short;
    }
    read_rewards(false);
    return plain;
  }

  [[nodiscard]] LogComparison::Habit answer_of(const BetResult& bets, auto witness_of) const {
    if (!rejects(bets) || bets.winners.empty()) return {bets.p_value};
    return {bets.p_value, witness_of(sides_, bets.winners[0].example)};
  }

  [[nodiscard]] bool has_one_length(u32 side) const {
    for (u32 i = 1; i < sides_.size(side); ++i) {
      if (sides_.episodes[side]->length(i) != sides_.episodes[side]->length(0)) return false;
    }
    return true;
  }

  TreeReading conclude(Look look, Comparison& result, LogComparison& logs) {
    const auto& [p_value, families, winners, is_memory_limited] = look.systems;
    result.p_value = p_value;
    result.details.bets = families;
    if (rejects(look.systems)) {
      result.verdict = Verdict::kDifferent;
      if (!winners.empty())
        result.witness = witness_of_systems(sides_, winners[0].example, result.details);
      look.reading.varies_within_both =
          plan_.checks_independence &&
          varies_within_both(sides_, winners, levels_, settings_.alpha, settings_.seed);
    } else if (in_.runner != nullptr) {
      look.reading.reacts = actions_react(*sides_.episodes[in_.stocks[0] ? 0 : 1]);
    }
    look.support.conclude(encoding_, settings_, result);
    result.search = {look.histories, look.depth, 1,
                     result.stopped == Stop::kMemoryLimit || is_memory_limited};
    result.clipped = forecaster_ ? forecaster_->clipped() : 0;
    look.reading.is_cut_short = look.is_cut_short;
    if (look.is_cut_short) result.stopped = context_.why_stopped(Stop::kTimeLimit);
    logs = {{sides_.size(0), sides_.size(1)}, {steps_of(0), steps_of(1)}, look.steps_compared};
    if (are_recordings_) {
      if (encoding_.has_actions) logs.actions = answer_of(look.actions, witness_of_actions);
      logs.stops = answer_of(look.stops, witness_of_stops);
      look.reading.stop_apart = logs.stops->witness && !(has_one_length(0) && has_one_length(1));
    }
    return look.reading;
  }

  const Recordings& in_;
  TreePlan plan_;
  const Settings& settings_;
  RunContext& context_;
  TokenEncoding& encoding_ = in_.terms;
  const bool grows_ = in_.growth.grows(0) || in_.growth.grows(1);
  const bool are_recordings_ = in_.stocks[0] && in_.stocks[1];
  const u32 resets_ = encoding_.reset_step ? 1 : 0;
  const u32 levels_ = settings_.episode_limit ? *settings_.episode_limit + resets_ : ~u32{0};
  std::optional<Forecaster> forecaster_;
  std::array<std::optional<Episodes>, 2> episodes_;
  Sides sides_{encoding_, {}, nullptr};
};

}  // namespace

std::optional<TreeReading> run_tree(const Recordings& recordings, const TreePlan& plan,
                                    const Settings& settings, RunContext& context,
                                    Comparison& result, LogComparison& logs) {
  return TreeTest(recordings, plan, settings, context).run(result, logs);
}

}  // namespace tracegap::recorded
