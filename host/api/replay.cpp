#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "host/api/job.hpp"
#include "host/core/checks.hpp"
#include "host/core/limits.hpp"
#include "host/methods/sources/live_pair.hpp"
#include "host/methods/transitions/independence.hpp"
#include "host/methods/transitions/replay.hpp"
#include "host/stats/fisher.hpp"
#include "host/stats/power.hpp"

namespace tracegap {
namespace {

/// The sides take turns of this many episodes, so that a replay that is cut short has seen both.
constexpr u64 kReplayTurn = 4096;
/// As `reward_text` has them in a witness of two models.
constexpr unsigned kModelRewardDigits = 12;
constexpr const char* kReplayBoundsNothing =
    "a replay tries one test, which bounds no divergence. Leave `within` out, or use 'compare'.";

/// A witness's steps, where the reset is step 0, and which observations are the ones that it names.
class Target {
 public:
  Target(const std::vector<Step>& trace, const live::LiveSystems& systems, bool both_are_models)
      : encoder_(systems.encoder()), both_are_models_(both_are_models) {
    const Alphabet& alphabet = systems.alphabet();
    const bool has_reset = trace[0].action.empty();
    require(
        !has_reset || alphabet.reset_step,
        "this witness begins with an observation at reset, which these systems do not both show.");
    if (has_reset) texts_[0] = trace[0].observation;
    const NameIndex action_names(alphabet.actions);
    for (const Step& step : std::span(trace).subspan(has_reset ? 1 : 0)) {
      const auto action = action_names.find(step.action);
      if (!action)
        throw Error(fmt::format("the witness takes the action '{}'. The actions are: {}.",
                                step.action, list_names(alphabet.actions)));
      actions_.push_back(*action);
      texts_.push_back(step.observation);
    }
  }

  [[nodiscard]] u32 action(u32 step) const { return actions_[step]; }
  [[nodiscard]] bool is_last(u32 step) const { return step + 1 == texts_.size(); }

  /// A witness of two models has no quotes, nor has one of release 0.1. Only the systems can tell
  /// whether its `x (terminated)` is a symbol or an ending.
  enum Fit { kNone, kButForQuotes, kExact };

  Fit fit(u32 step, u32 observation) {
    const auto [entry, fresh] = known_.try_emplace({step, observation});
    if (fresh) entry->second = find_fit(step, encoder_.observation(observation));
    return entry->second;
  }

 private:
  // Between two models a reset is written with a reward of 0. Here it has none.
  [[nodiscard]] Fit find_fit(u32 step, const live::Observation& observation) const {
    if (texts_[step].empty()) return kExact;
    live::Observation named = live::from_text(texts_[step]);
    if (step == 0) named.reward.reset();
    if (named.reward) named.reward = live::rounded_reward(*named.reward, encoder_.reward_digits());
    if (named.reward && observation.reward &&
        encoder_.are_alike(*named.reward, *observation.reward))
      named.reward = observation.reward;
    if (!both_are_models_ && named == observation) return kExact;
    const std::string text = to_unquoted_text(observation, encoder_.reward_digits());
    const bool is_named =
        text == texts_[step] || (step == 0 && text == live::without_reward(texts_[0]));
    return is_named ? kButForQuotes : kNone;
  }

  const live::ObservationEncoder& encoder_;
  bool both_are_models_;
  std::vector<u32> actions_{0};
  /// An empty one takes any observation.
  std::vector<std::string> texts_{""};
  std::map<std::pair<u32, u32>, Fit> known_;
};

/// The trace itself shows whether rewards were observed.
bool shows_rewards(const std::vector<Step>& trace, const std::array<const AnySystem*, 2>& systems) {
  const std::string& last = trace.back().observation;
  return live::from_text(last).reward &&
         std::ranges::none_of(systems, [&](const AnySystem* system) {
           const auto* model = system->model();
           return model != nullptr && NameIndex(names_of(model->observations())).find_exactly(last);
         });
}

/// `done` follows the episodes that each side has run.
Replay try_target(live::LivePair& pair, Target& target, u64 episodes, u64& done) {
  Replay result;
  std::array<u64, 2> but_for_quotes{};
  for (done = 0; done < episodes && !pair.is_spent(); done += kReplayTurn) {
    for (u32 side = 0; side < 2; ++side) {
      Replay::Side& tally = side == 0 ? result.first : result.second;
      pair.play(
          side, static_cast<u32>(std::min(kReplayTurn, episodes - done)),
          [&](u32, u32 step) { return target.action(step); },
          [&](u32, u32 step, u32 observation) {
            const Target::Fit fit = target.fit(step, observation);
            if (!target.is_last(step)) return fit != Target::kNone;
            ++tally.reached;
            tally.matched += fit == Target::kExact ? 1 : 0;
            but_for_quotes[side] += fit == Target::kButForQuotes ? 1 : 0;
            return false;
          });
    }
  }
  // Fisher's test is conditional on the number of matches, so this choice spends no alpha.
  if (result.first.matched + result.second.matched == 0) {
    result.first.matched = but_for_quotes[0];
    result.second.matched = but_for_quotes[1];
  }
  return result;
}

bool could_have_confirmed(const Replay& result, double alpha) {
  const auto share_of = [](const Replay::Side& side, double chance) {
    return Replay::Side{side.reached,
                        static_cast<u64>(std::round(chance * as_double(side.reached)))};
  };
  return stats::fisher_p_value(share_of(result.first, stats::kGrossChance),
                               share_of(result.second, 1 - stats::kGrossChance)) <= alpha;
}

void hold_against_own_variation(Replay& result, live::LiveSystems& systems,
                                const transitions::CriticSettings& settings, u64 most_runs) {
  result.shortfall =
      transitions::check_independence(systems, settings, systems.context().steps, most_runs).doubt;
  if (!result.shortfall.empty()) result.verdict = Verdict::kUndecided;
}

}  // namespace

Replay replay(const AnySystem& first, const AnySystem& second, const std::vector<Step>& trace,
              const CompareOptions& options) {
  check_options(options);
  require(!options.within, kReplayBoundsNothing);
  require(!trace.empty() && trace.size() <= limits::kHorizon + 1,
          fmt::format("a witness to replay needs from 1 to {} steps.", limits::kHorizon));
  const bool both_are_models = first.can(&Abilities::tables) && second.can(&Abilities::tables);
  transitions::CriticSettings fitted = Request{options}.critic_settings();
  const u64 episodes = options.episodes.value_or(kDefaultEpisodes);
  // The episodes that found a witness must not be the ones that confirm it.
  fitted.seed = ~options.seed;
  fitted.matching.observe_rewards = shows_rewards(trace, {&first, &second});
  fitted.matching.ignore_rewards = !fitted.matching.observe_rewards;
  if (both_are_models) fitted.matching.reward_digits = kModelRewardDigits;
  u64 done = 0;
  live::LiveSystems systems(first, second, fitted, [&] {
    return !options.on_progress || options.on_progress({done, 1, true});
  });
  const std::string obstacle = systems.obstacle_to_tree(true);
  require(obstacle.empty(), obstacle + ", so no witness of symbols fits. Replay a finding.");
  live::LivePair pair(systems, fitted.seed);

  Target target(trace, systems, both_are_models);
  Replay result = try_target(pair, target, episodes, done);
  if (const auto& failure = systems.failure()) throw Error(*failure);
  if (const auto& overflow = pair.overflow()) throw Error(*overflow + ".");
  result.p_value = stats::fisher_p_value(result.first, result.second);
  if (result.p_value <= options.alpha) {
    result.verdict = Verdict::kDifferent;
    hold_against_own_variation(result, systems, fitted, 2 * done);
  } else if (!could_have_confirmed(result, options.alpha)) {
    result.verdict = Verdict::kUndecided;
    result.shortfall =
        "Too few episodes reached the witness's last step, on one side or both, to confirm any "
        "difference there. Give more `episodes`, or compare the systems afresh.";
  }
  if (const auto& failure = systems.failure()) throw Error(*failure);
  return result;
}

Replay replay(const AnySystem& first, const AnySystem& second, const TransitionRule& rule,
              const CompareOptions& options) {
  check_options(options);
  require(options.matching.moments == 1, "a finding has no use for `moments`. Leave it out.");
  require(!options.within, kReplayBoundsNothing);
  const Request request{options};
  transitions::CriticSettings fitted = request.critic_settings();
  fitted.seed = ~options.seed;
  if (rule.field == "reward") {
    fitted.matching.observe_rewards = true;
    fitted.matching.ignore_rewards = false;
  }
  if (!request.has_budget()) fitted.steps = kDefaultSteps;
  live::LiveSystems systems(first, second, fitted, [&] {
    const RunContext& budget = systems.context();
    return !options.on_progress ||
           options.on_progress({0, 1, true, budget.steps, budget.spent_share()});
  });
  Replay result =
      transitions::replay_rule(systems, rule, fitted, options.agent, 2 * request.most_episodes());
  if (result.verdict == Verdict::kDifferent)
    hold_against_own_variation(result, systems, fitted, request.most_episodes());
  if (const auto& failure = systems.failure()) throw Error(*failure);
  return result;
}

}  // namespace tracegap
