#include "host/methods/recorded/tree_test.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/methods/recorded/assumptions.hpp"
#include "host/methods/recorded/parted_steps.hpp"
#include "host/methods/recorded/witness.hpp"

namespace tracegap::recorded {
namespace {

/// Of alpha, where rewards get a walk of their own.
constexpr double kObservationsShare = 0.7;
/// A second look at a difference that is already found need only pass at this level.
constexpr double kCorroboration = 0.2;
/// The rewards that levels are made from.
constexpr u64 kSampledRewards = 200'000;
/// As many as the critic reads on symbols.
constexpr u64 kImitatedSteps = 100'000;

class TreeTest {
 public:
  TreeTest(const Recordings& recordings, const TreePlan& plan, const RecordedSettings& settings,
           RunContext& context)
      : in_(recordings), plan_(plan), settings_(settings), context_(context) {
    if (settings.episode_limit)
      sides_.levels = *settings.episode_limit + (encoding_.reset_step ? 1 : 0);
    encoding_.ends_by_a_step =
        !encoding_.has_actions && std::ranges::all_of(in_.stores, [](const auto& store) {
          return store && store->front().data().is_complete;
        });
    for (u32 side = 0; side < 2; ++side) {
      const std::optional<EpisodeStore>& store = in_.stores[side];
      std::optional<Episodes>& episodes = episodes_[side];
      if (store) episodes.emplace(encoding_, &*store).catch_up();
      if (!store && in_.runner != nullptr) episodes.emplace(encoding_, nullptr, ~settings.seed);
      sides_.episodes[side] = episodes ? &*episodes : nullptr;
    }
  }

  // Where a run stops may depend on what it saw, so it stops only at sizes that are fixed
  // beforehand. The full size has half of alpha, and the others share the rest.
  std::optional<TreeReading> run(Comparison& result, LogComparison& logs) && {
    result.stopped = grows_ ? Stop::kEpisodes : Stop::kEndOfLog;
    const std::vector<u64> sizes = grows_ ? in_.collector.sizes() : std::vector<u64>();
    stats::Ledger alpha = plan_.alpha;
    u64 reached = 0;
    for (const u64 size : sizes) {
      encoding_.reads_rewards = false;
      if (!in_.collector.grow_to(size, sides_.levels, episodes_)) {
        result.stopped = in_.collector.stopped();
        break;
      }
      reached = size;
      const bool is_full = size == sizes.back();
      alpha = plan_.alpha.take(is_full ? 0.5 : 0.5 / static_cast<double>(sizes.size()));
      if (!settings_.early_stop || size < EpisodeStore::kFirstDraw || is_full) continue;
      const WalkResult early = look(alpha);
      result.p_value = early.systems.p_value;
      if (!rejects(early.systems)) continue;
      result.stopped = Stop::kVerdict;
      return conclude(early, result, logs);
    }
    result.p_value = 1;
    for (u32 side = 0; side < 2; ++side) {
      const std::optional<EpisodeStore>& store = in_.stores[side];
      std::optional<Episodes>& episodes = episodes_[side];
      if (store && store->is_continuous()) return std::nullopt;
      if (episodes && in_.collector.grows(side)) episodes->keep_first(static_cast<u32>(reached));
    }
    return conclude(look(alpha), result, logs);
  }

 private:
  [[nodiscard]] bool rejects(const BetResult& bets) const {
    return bets.p_value <= settings_.alpha;
  }
  [[nodiscard]] bool has_rewards() const {
    return encoding_.compares_rewards &&
           (in_.runner == nullptr || settings_.matching.observe_rewards ||
            in_.runner->states_rewards());
  }

  [[nodiscard]] RewardLevels reward_levels() const {
    u64 steps = 0;
    for (const Episodes* episodes : sides_.episodes)
      steps += episodes != nullptr ? episodes->steps(sides_.levels) : 0;
    std::vector<double> sample;
    std::vector<double> others;
    for (const std::optional<Episodes>& episodes : episodes_) {
      if (episodes) episodes->list_rewards(steps / kSampledRewards + 1, sample, others);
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

  WalkResult walk_with(bool rewards, const stats::Ledger& alpha) {
    read_rewards(rewards);
    // What was drawn within the time limit is read whole.
    return walk(sides_, settings_, alpha, [&] { return grows_ || context_.goes_on(); });
  }

  /// Observations alone come first, so that rewards leave their divergence as it is. The encoding
  /// is left as it was for the walk that this returns.
  WalkResult look(stats::Ledger alpha) {
    const bool may_be_codes = std::ranges::any_of(
        in_.stores, [](const auto& store) { return store && store->may_hold_codes(); });
    encoding_.sizes = may_be_codes ? std::vector<double>()
                                   : logs::measured_numbers(encoding_.observations.names());
    if (has_rewards()) encoding_.reward_levels = reward_levels();
    if (!has_rewards() || settings_.matching.observe_rewards)
      return walk_with(has_rewards(), alpha);

    WalkResult plain = walk_with(false, alpha.take(kObservationsShare));
    if (rejects(plain.systems)) return plain;
    WalkResult paid = walk_with(true, alpha.take_rest());
    if (rejects(paid.systems)) return paid;
    read_rewards(false);
    plain.systems.p_value = std::min(plain.systems.p_value, paid.systems.p_value);
    std::ranges::copy(paid.systems.families, std::back_inserter(plain.systems.families));
    plain.least_share = std::min(plain.least_share, paid.least_share);
    plain.could_have_found = plain.could_have_found && paid.could_have_found;
    plain.is_cut_short = paid.is_cut_short;
    return plain;
  }

  /// A policy that reacts to rewards can make observations differ after one history of
  /// observations. Such a difference goes once the histories hold the rewards too.
  bool may_rest_on_rewards(const WalkResult& plain) {
    if (!has_rewards() || encoding_.reads_rewards || !encoding_.has_actions ||
        settings_.open_loop || settings_.same_policy)
      return false;
    const WalkResult paid = walk_with(true, plan_.alpha);
    // Rewards part the histories sooner, so a late difference may be lost without resting on them.
    const bool may_be_gone = 2 * paid.share_compared >= plain.share_compared ||
                             std::ranges::any_of(sides_.episodes, [](const Episodes* each) {
                               return each != nullptr && actions_react(*each, TokenEncoding::kEnd);
                             });
    read_rewards(false);
    return (!are_recordings_ || rejects(paid.actions)) && paid.systems.p_value > kCorroboration &&
           may_be_gone;
  }

  bool rest_differs_grossly() {
    const bool read_them = std::exchange(encoding_.reads_rewards, false);
    Sides whole = sides_;
    // A simulator stopped wherever it left the log's histories.
    Episodes imitated(encoding_, nullptr, settings_.seed);
    if (in_.runner != nullptr) {
      const u32 side = in_.stores[0] ? 1 : 0;
      const u64 steps = settings_.steps ? context_.steps_left() : kImitatedSteps;
      try {
        in_.runner->imitate(*whole.episodes[1 - side], std::min(steps, kImitatedSteps),
                            whole.levels, imitated);
      } catch (const Abandoned&) {
        if (!context_.has_stopped()) throw;
      }
      whole.episodes[side] = &imitated;
    }
    encoding_.reads_rewards = has_rewards();
    const bool differs = steps_differ_grossly(whole);
    encoding_.reads_rewards = read_them;
    return differs;
  }

  [[nodiscard]] LogComparison::RecordingTest answer_of(const BetResult& bets,
                                                       auto witness_of) const {
    if (!rejects(bets) || bets.winners.empty()) return {bets.p_value};
    return {bets.p_value, witness_of(sides_, bets.winners[0].example)};
  }

  [[nodiscard]] bool has_one_length(u32 side) const {
    for (u32 i = 1; i < sides_.size(side); ++i) {
      if (sides_.episodes[side]->length(i) != sides_.episodes[side]->length(0)) return false;
    }
    return true;
  }

  /// The tally is of small numbers: the first side's, or the log's against a model.
  [[nodiscard]] Cause shift_in(const BetResult::Winner& winner) const {
    const bool is_lower = (winner.tally.excess > 0) == (sides_.model_side() == 0U);
    const Continuation& at = winner.example;
    const std::string when =
        encoding_.is_reset(at.level)
            ? "reset"
            : fmt::format("step {}", at.level + (encoding_.reset_step ? 0 : 1));
    const double cut = size_of(winner.family, at.outcome, encoding_.sizes);
    return {.kind = "shift",
            .text = fmt::format("The second's observations are {} {:.15g} more often than the "
                                "first's, most plainly at {}.",
                                is_lower ? "at most" : "above", cut, when),
            .effect = cut,
            .interval = {NAN, NAN}};
  }

  TreeReading conclude(const WalkResult& walked, Comparison& result, LogComparison& logs) {
    const auto& [p_value, families, winners, is_memory_limited] = walked.systems;
    TreeReading reading{walked.could_have_found, walked.share_compared, walked.least_share};
    reading.cases = walked.cases;
    result.p_value = p_value;
    result.details.bets = families;
    if (rejects(walked.systems)) {
      result.verdict = Verdict::kDifferent;
      // No single number bears witness to a shift, and a cut that won nothing is best by luck.
      if (!winners.empty() && winners[0].family != stats::Bet::kLogNumbers) {
        result.witness = witness_of_systems(sides_, winners[0].example, result.details);
      } else if (!winners.empty() && winners[0].log_wealth > 0) {
        result.causes = {shift_in(winners[0])};
        result.notes.emplace_back(
            "The numbers were compared by size. If they are only ids, log them as words.");
      }
      reading.may_rest_on_rewards = may_rest_on_rewards(walked);
      reading.varies_within_both =
          plan_.checks_independence &&
          (walked.traits ? varies_within_both(walked.cases, *walked.traits, settings_)
                         : varies_within_both(sides_, winners, settings_));
    } else if (in_.runner != nullptr) {
      reading.reacts = actions_react(*sides_.episodes[in_.stores[0] ? 0 : 1]);
    }
    walked.support.conclude(encoding_, settings_, result);
    result.search = {walked.histories, walked.depth, 1,
                     result.stopped == Stop::kMemoryLimit || is_memory_limited};
    result.clipped = forecaster_ ? forecaster_->clipped() : 0;
    reading.is_cut_short = walked.is_cut_short;
    if (walked.is_cut_short) result.stopped = context_.why_stopped(Stop::kTimeLimit);
    logs = {{sides_.size(0), sides_.size(1)}, walked.steps, walked.steps_compared};
    if (are_recordings_) {
      if (encoding_.has_actions) logs.actions = answer_of(walked.actions, witness_of_actions);
      logs.stops = answer_of(walked.stops, witness_of_stops);
    }
    if (rejects(walked.systems) || walked.least_share >= kShareThatNeedsHelp) return reading;
    // Histories that have parted no longer show where they stop.
    reading.stop_apart =
        logs.stops && !(has_one_length(0) && has_one_length(1)) &&
        (logs.stops->witness || (!encoding_.compares_endings && lengths_differ(sides_)));
    if ((reading.reacts && !settings_.open_loop) || (logs.actions && logs.actions->witness))
      reading.rest_differs_grossly = rest_differs_grossly();
    return reading;
  }

  const Recordings& in_;
  TreePlan plan_;
  const RecordedSettings& settings_;
  RunContext& context_;
  TokenEncoding& encoding_ = in_.encoding;
  const bool grows_ = in_.collector.grows(0) || in_.collector.grows(1);
  const bool are_recordings_ = in_.stores[0] && in_.stores[1];
  std::optional<Forecaster> forecaster_;
  std::array<std::optional<Episodes>, 2> episodes_;
  Sides sides_{encoding_, {}};
};

}  // namespace

std::optional<TreeReading> run_tree(const Recordings& recordings, const TreePlan& plan,
                                    const RecordedSettings& settings, RunContext& context,
                                    Comparison& result, LogComparison& logs) {
  return TreeTest(recordings, plan, settings, context).run(result, logs);
}

}  // namespace tracegap::recorded
