#include "host/methods/recorded/tree_test.hpp"

#include <algorithm>
#include <utility>

#include "host/methods/recorded/reaction.hpp"
#include "host/methods/recorded/stretches.hpp"
#include "host/methods/recorded/witness.hpp"
#include "host/systems/model/align.hpp"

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

class TreeTest {
 public:
  TreeTest(const Recordings& recordings, const TreePlan& plan, const Settings& settings,
           RunContext& context)
      : stocks_(recordings.stocks),
        runner_(recordings.runner),
        growth_(recordings.growth),
        terms_(recordings.terms),
        plan_(plan),
        settings_(settings),
        context_(context) {
    terms_.ends_by_a_step =
        !terms_.has_actions &&
        std::ranges::all_of(stocks_, [](const std::optional<EpisodeStore>& stock) {
          return stock && stock->front().data().is_complete;
        });
    for (u32 side = 0; side < 2; ++side) {
      const std::optional<EpisodeStore>& stock = stocks_[side];
      if (stock) episodes_[side].emplace(terms_, &*stock).catch_up();
      if (!stock && runner_ != nullptr) episodes_[side].emplace(terms_, nullptr, plan.seed);
    }
  }

  // Where a run stops may depend on what it saw, so it stops only at sizes that are fixed
  // beforehand. The full size has half of alpha, and the others share the rest.
  std::optional<TreeReading> run(Comparison& result, LogComparison& logs) && {
    if (!growth_.grows(0) && !growth_.grows(1))
      return conclude(look(plan_.alpha, [&] { return context_.goes_on(); }), result, logs);

    const std::vector<u64> sizes = growth_.sizes();
    std::optional<stats::Ledger> alpha;
    u64 reached = 0;
    reading_.stopped = Stop::kEpisodes;
    for (const u64 size : sizes) {
      terms_.reads_rewards = false;
      if (!growth_.grow_to(size, plan_.levels, episodes_)) {
        reading_.stopped = growth_.stopped();
        break;
      }
      reached = size;
      alpha =
          plan_.alpha.take(size == sizes.back() ? 0.5 : 0.5 / static_cast<double>(sizes.size()));
      if (!settings_.early_stop || size < EpisodeStore::kFirstDraw || size == sizes.back())
        continue;
      Look early = look(*alpha, {});
      result.p_value = early.p_value;
      if (early.p_value > settings_.alpha) continue;
      reading_.stopped = Stop::kVerdict;
      return conclude(early, result, logs);
    }
    result.p_value = 1;
    if (std::ranges::any_of(stocks_,
                            [](const auto& each) { return each && each->is_continuous(); }))
      return std::nullopt;

    for (u32 side = 0; side < 2; ++side) {
      std::optional<Episodes>& episodes = episodes_[side];
      if (episodes && growth_.grows(side)) episodes->keep_first(static_cast<u32>(reached));
    }
    return conclude(look(alpha ? *alpha : plan_.alpha.take_rest(), {}), result, logs);
  }

 private:
  struct Look {
    Walked walked;
    Gamblers::Winnings winnings;
    double p_value;
    bool could_have_found;
    /// Those of a walk with rewards that found no more than this one.
    std::vector<Details::Bet> other_bets{};
  };

  [[nodiscard]] Sides sides() {
    const auto of = [&](u32 side) { return episodes_[side] ? &*episodes_[side] : nullptr; };
    return {terms_, {of(0), of(1)}, forecaster_ ? &*forecaster_ : nullptr};
  }

  [[nodiscard]] u64 steps_of(u32 side) const {
    const std::optional<Episodes>& episodes = episodes_[side];
    return episodes ? episodes->steps(plan_.levels) : 0;
  }

  [[nodiscard]] double share_compared(const Walked& walked) const {
    double most = 0;
    for (u32 side = 0; side < 2; ++side) {
      if (!stocks_[side]) continue;
      const auto steps = static_cast<double>(steps_of(side));
      most =
          std::max(most, steps > 0 ? static_cast<double>(walked.steps_compared[side]) / steps : 1);
    }
    return most;
  }

  [[nodiscard]] double least_share(const Walked& walked) const {
    double ends = 0;
    for (u32 side = 0; side < 2; ++side) {
      if (const std::optional<EpisodeStore>& stock = stocks_[side])
        ends = std::max(ends, static_cast<double>(walked.ends_compared[side]) / stock->size());
    }
    return std::min(ends, share_compared(walked));
  }

  [[nodiscard]] RewardLevels reward_levels() const {
    std::vector<double> sample;
    std::vector<double> others;
    for (const std::optional<Episodes>& episodes : episodes_) {
      if (episodes)
        episodes->list_rewards((steps_of(0) + steps_of(1)) / kSampledRewards + 1, sample, others);
    }
    if (plan_.model != nullptr) {
      for (const auto& [observation, reward] : own_system(*plan_.model, true).parts)
        others.push_back(terms_.rounded(reward));
    }
    return {std::move(sample), others, plan_.model != nullptr, {settings_.atol, settings_.rtol}};
  }

  void read_rewards(bool wanted) {
    terms_.reads_rewards = wanted;
    if (plan_.model != nullptr) forecaster_.emplace(*plan_.model, terms_);
  }

  Look walk_with(const stats::Ledger& alpha, const std::function<bool()>& goes_on) {
    const u32 valued_levels = settings_.horizon + (terms_.reset_step ? 1 : 0);
    Walked walked = walk(
        sides(),
        {plan_.levels, valued_levels, settings_.gamma, settings_.max_memory / 4,
         stocks_[0] && stocks_[1]},
        goes_on ? goes_on : [] { return true; });
    Gamblers::Winnings winnings = walked.systems.winnings();
    const double p_value = alpha.adjusted(winnings.p_value);
    const bool could_have_found = walked.gross_evidence >= alpha.log_goal() + kCostOfSpreading;
    return {std::move(walked), std::move(winnings), p_value, could_have_found};
  }

  /// A policy that reacts to rewards can make observations differ after one history of
  /// observations. Such a difference goes once the histories hold the rewards too.
  bool may_rest_on_rewards(const Look& plain, const std::function<bool()>& goes_on) {
    if (!terms_.has_actions || settings_.open_loop || settings_.same_policy) return false;
    read_rewards(true);
    const Look paid = walk_with(plan_.alpha, goes_on);
    read_rewards(false);
    const bool are_policies_alike =
        stocks_[0] && stocks_[1] && paid.walked.actions.winnings().p_value > settings_.alpha;
    return !are_policies_alike && paid.winnings.p_value > kCorroboration &&
           2 * share_compared(paid.walked) >= share_compared(plain.walked);
  }

  /// Observations alone come first, so that rewards leave their divergence as it is. The terms are
  /// left as they were for the walk that it returns.
  Look look(stats::Ledger alpha, const std::function<bool()>& goes_on) {
    const bool has_rewards =
        terms_.compares_rewards &&
        (runner_ == nullptr || settings_.matching.observe_rewards || runner_->states_rewards());
    if (has_rewards) terms_.reward_levels = reward_levels();
    read_rewards(has_rewards && settings_.matching.observe_rewards);
    if (!has_rewards || terms_.reads_rewards) return walk_with(alpha, goes_on);

    Look plain = walk_with(alpha.take(kObservationsShare), goes_on);
    if (plain.p_value <= settings_.alpha) {
      reading_.may_rest_on_rewards = may_rest_on_rewards(plain, goes_on);
      return plain;
    }
    read_rewards(true);
    Look paid = walk_with(alpha.take_rest(), goes_on);
    if (paid.p_value <= settings_.alpha) return paid;
    read_rewards(false);
    reading_.least_share = least_share(paid.walked);
    plain.p_value = std::min(plain.p_value, paid.p_value);
    plain.could_have_found = plain.could_have_found && paid.could_have_found;
    plain.walked.is_cut_short = paid.walked.is_cut_short;
    plain.other_bets = std::move(paid.winnings.bets);
    return plain;
  }

  LogComparison::Habit habit_of(const Gamblers& gamblers,
                                Witness (*witness_of)(const Sides&, const Place&)) {
    const Gamblers::Winnings winnings = gamblers.winnings();
    LogComparison::Habit habit{winnings.p_value};
    if (habit.p_value <= settings_.alpha && !winnings.leads.empty())
      habit.witness = witness_of(sides(), winnings.leads[0].place);
    return habit;
  }

  [[nodiscard]] bool has_one_length(u32 side) const {
    const std::optional<Episodes>& episodes = episodes_[side];
    for (u32 i = 1; episodes && i < episodes->size(); ++i) {
      if (episodes->length(i) != episodes->length(0)) return false;
    }
    return true;
  }

  TreeReading conclude(const Look& look, Comparison& result, LogComparison& logs) {
    const Walked& walked = look.walked;
    const std::vector<Lead>& leads = look.winnings.leads;
    result.p_value = look.p_value;
    result.details.bets = look.winnings.bets;
    std::ranges::copy(look.other_bets, std::back_inserter(result.details.bets));
    if (look.p_value <= settings_.alpha) {
      result.verdict = Verdict::kDifferent;
      if (!leads.empty())
        result.witness = witness_of_systems(sides(), leads[0].place, result.details);
      reading_.varies_within_both =
          plan_.checks_independence && varies_within_both(sides(), leads, plan_.levels, settings_);
    }
    walked.support.conclude(terms_, settings_, result);
    result.search = {walked.histories, walked.depth, 1,
                     reading_.stopped == Stop::kMemoryLimit || walked.systems.is_memory_limited()};
    result.clipped = forecaster_ ? forecaster_->clipped() : 0;

    logs.steps_compared = walked.steps_compared;
    for (u32 side = 0; side < 2; ++side) {
      const std::optional<Episodes>& episodes = episodes_[side];
      logs.episodes[side] = episodes ? episodes->size() : 0;
      logs.steps[side] = steps_of(side);
    }
    if (stocks_[0] && stocks_[1]) {
      if (terms_.has_actions) logs.actions = habit_of(walked.actions, witness_of_actions);
      logs.stops = habit_of(walked.stops, witness_of_stops);
      reading_.stop_apart = logs.stops->witness && !(has_one_length(0) && has_one_length(1));
    }
    reading_.could_have_found = look.could_have_found;
    reading_.share_compared = share_compared(walked);
    reading_.least_share = std::min(reading_.least_share, least_share(walked));
    if (const std::optional<Episodes>& logged = episodes_[stocks_[0] ? 0 : 1];
        runner_ != nullptr && logged && result.verdict != Verdict::kDifferent)
      reading_.reacts = actions_react(*logged);
    reading_.is_cut_short = walked.is_cut_short;
    if (walked.is_cut_short) reading_.stopped = context_.why_stopped(Stop::kTimeLimit);
    return reading_;
  }

  std::array<std::optional<EpisodeStore>, 2>& stocks_;
  Runner* runner_;
  Collector& growth_;
  TokenEncoding& terms_;
  TreePlan plan_;
  const Settings& settings_;
  RunContext& context_;
  std::optional<Forecaster> forecaster_;
  std::array<std::optional<Episodes>, 2> episodes_;
  TreeReading reading_;
};

}  // namespace

std::optional<TreeReading> run_tree(const Recordings& recordings, const TreePlan& plan,
                                    const Settings& settings, RunContext& context,
                                    Comparison& result, LogComparison& logs) {
  return TreeTest(recordings, plan, settings, context).run(result, logs);
}

}  // namespace tracegap::recorded
