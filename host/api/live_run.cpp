// The tree of histories and the critic, on two systems that are stepped.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/api/runs.hpp"
#include "host/core/checks.hpp"
#include "host/core/text.hpp"
#include "host/methods/histories/estimator.hpp"
#include "host/methods/refit/causes.hpp"
#include "host/methods/sources/controller_script.hpp"
#include "host/methods/sources/live_pair.hpp"
#include "host/methods/transitions/independence.hpp"
#include "host/methods/transitions/transition_test.hpp"
#include "host/stats/verdict.hpp"
#include "host/systems/policy/live_policy.hpp"

namespace tracegap {
namespace {

/// With only a budget of episodes, the critic reads so many steps for each, and at least the
/// default. A step costs it far more than it costs a quick simulator and the tree.
constexpr u64 kCriticStepsPerEpisode = 2;
/// At an early stop by the critic, the tree gets so many more episodes to find a witness of its
/// own, if the difference is within its horizon.
constexpr u64 kEpisodesOfGrace = 500;
constexpr u64 kRunsInAnEpisode = 4;
/// With a cause in hand, an early stop waits only so long for a finding to be confirmed.
constexpr u64 kStepsForAFinding = 10'000;
/// Independence is checked once a finding is confirmed, or at this many times the verdict's steps.
constexpr u64 kStepsBeforeChecking = 4;
/// After this share of the budget it is checked at once, while there is still room.
constexpr double kLastShareBeforeChecking = 0.5;
/// While a finding waits to be confirmed, the check begins with this part of the steps left.
constexpr u64 kStepsLeftPerCheckingStep = 8;
/// Where the whole budget is to be spent, that check gets at least this part of it.
constexpr double kCheckingShare = 0.05;

/// One run of whichever tests apply, on one budget and one alpha.
class LiveRun {
 public:
  LiveRun(const PairJob& job, Plan& plan)
      : job_(job),
        plan_(plan),
        workers_(options_.threads),
        systems_(job.first, job.second, settings_, [this] { return report_progress(); }) {
    const bool has_critic = plan.has(Method::kTransitions);
    if (const std::string obstacle = systems_.obstacle_to_tree(!has_critic); !obstacle.empty())
      plan.rule_out(Method::kConditioned, obstacle + ", which the tree of histories cannot read.");
    has_tree_ = plan.has(Method::kConditioned);
    if (job.agent_only) only_agent_ = options_.agent;
    if (const auto* graph = policy_ != nullptr ? std::get_if<Policy>(&policy_->rule) : nullptr;
        graph != nullptr && (has_critic || !systems_.has_model()))
      only_agent_ = agent_for(*graph, job.first);
    if (!has_critic) {
      systems_.observe_stated_rewards(options_.tree_horizon());
      return;
    }

    transitions::TransitionTest::Plan critics{plan.alpha_for(Method::kTransitions), options_.agent};
    critics.has_testers = policy_ == nullptr && !job.agent_only;
    if (policy_ != nullptr) {
      require(only_agent_ || has_tree_, "alpha vectors need the tree. Leave `method` out.");
      critics.agent = only_agent_;
    }
    if (!options_.steps && !options_.time_limit)
      critics.allowance = std::max(kDefaultSteps, kCriticStepsPerEpisode * job.most_episodes());
    // A table stands for an environment without its time limit.
    if (systems_.has_model() && !job.both_can(&Abilities::tables) && !settings_.episode_limit)
      critics.truncations_count_until = options_.tree_horizon();
    critic_.emplace(systems_, settings_, std::move(critics), workers_);
  }

  Comparison run() && {
    result_.method = Method::kTransitions;
    if (has_tree_) run_tree();
    // It also takes what the tree has left of a budget of steps or time.
    if (critic_ && (!has_tree_ || overflow_ || options_.steps || options_.time_limit))
      run_critic_alone(*critic_);
    if (critic_) add_critics_answer(*critic_);
    if (result_.verdict == Verdict::kDifferent)
      result_.episodes += check_independence(result_.episodes);
    name_causes(true);

    result_.interrupted = systems_.interrupted();
    const bool has_answer =
        result_.verdict == Verdict::kDifferent && (options_.early_stop || !doubt_.empty());
    result_.stopped = has_answer && !result_.interrupted
                          ? Stop::kVerdict
                          : systems_.context().nearest_limit(as_double(result_.episodes) /
                                                             as_double(job_.most_episodes()));
    if (critic_ && doubt_.empty() && result_.verdict != Verdict::kDifferent)
      doubt_ = critic_->doubt();
    if (!doubt_.empty()) {
      stats::withdraw_verdict(result_, doubt_);
    } else if (result_.verdict != Verdict::kDifferent) {
      check_reach();
    }
    systems_.describe(result_);
    // The tree's count has only the steps within it.
    if (critic_) result_.process_steps = result_.steps;
    if (const auto& failure = systems_.failure())
      stats::throw_failure(*failure, std::move(result_));
    if (overflow_ && !critic_) {
      result_.interrupted = true;
      result_.stopped = Stop::kMemoryLimit;
      stats::throw_failure(
          *overflow_ +
              ". Leave `method` out, lower `reward_digits`, or pool them with `observations`.",
          std::move(result_));
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] u64 episodes_so_far() const {
    if (pair_ && !overflow_) return pair_->episodes();
    return std::max(critic_ ? critic_->pairs_read() / 2 : 0, result_.episodes);
  }

  bool report_progress() {
    if (!options_.on_progress) return true;
    Progress progress = trees_progress_;
    progress.episodes = episodes_so_far();
    if (critic_) progress.p_value = std::min(progress.p_value, critic_->p_value());
    progress.steps = systems_.context().steps;
    progress.share = spent_share();
    return options_.on_progress(progress);
  }

  [[nodiscard]] double spent_share() {
    return std::max(systems_.context().spent_share(),
                    as_double(episodes_so_far()) / as_double(job_.most_episodes()));
  }

  [[nodiscard]] bool is_due_for_checking() {
    if (result_.found_after) return true;
    const std::optional<u64> found_after = critic_ ? critic_->found_after() : std::nullopt;
    return found_after && (critic_->is_settled() || spent_share() >= kLastShareBeforeChecking ||
                           systems_.context().steps >= kStepsBeforeChecking * *found_after);
  }

  /// Once, and between rounds. Returns the episodes that it took.
  u64 check_independence(u64 episodes_spent) {
    if (std::exchange(is_checked_, true)) return 0;
    std::optional<transitions::IndependenceCheck> check;
    if (critic_ && critic_->rests_on_reference()) {
      systems_.guard([&] {
        check = transitions::check_by_reference(systems_, settings_, *critic_->reference(),
                                                critic_->telling_pairs());
      });
    }
    const RunContext& context = systems_.context();
    const double scale = options_.early_stop ? 1 : std::max(kCheckingShare / spent_share(), 1.0);
    const u64 left = job_.most_episodes() - std::min(job_.most_episodes(), episodes_spent);
    auto steps = static_cast<u64>(scale * as_double(context.steps));
    if (critic_ && critic_->found_after() && !critic_->is_settled())
      steps = std::min(steps, context.steps_left() / kStepsLeftPerCheckingStep);
    if (!check) {
      check = transitions::check_independence(systems_, settings_, steps,
                                              (options_.early_stop ? kRunsInAnEpisode : 1) * left,
                                              only_agent_);
    }
    doubt_ = check->doubt;
    return (check->runs + kRunsInAnEpisode - 1) / kRunsInAnEpisode;
  }

  [[nodiscard]] bool has_cause() const {
    return std::ranges::any_of(result_.causes, &Cause::confirmed);
  }

  /// As soon as the critic has what they need, since a time limit may end the run. If none is
  /// found before it is settled, they are sought once more.
  void name_causes(bool is_last_try) {
    if (!critic_ || !critic_->found_after() || !doubt_.empty() || systems_.stopped() ||
        has_cause() || std::exchange(has_sought_causes_[is_last_try ? 1 : 0], true))
      return;
    systems_.guard([&] { result_.causes = refit::causes_of(*critic_, options_.alpha); });
  }

  bool has_critic_settled() {
    if (!critic_ || !critic_->found_after() || !critic_->is_settled()) return false;
    if (!grace_ends_) {
      const std::optional<Witness> witness = critic_->witness();
      const bool is_in_reach = !witness || witness->trace.size() <= options_.tree_horizon() + 1;
      grace_ends_ = episodes_so_far() + (is_in_reach ? kEpisodesOfGrace : 0);
    }
    return episodes_so_far() >= *grace_ends_;
  }

  void run_tree() {
    const auto controller = [&] {
      return policy_ != nullptr ? live::live_controller(*policy_, job_.first, systems_) : nullptr;
    };
    const auto for_lockstep = controller();
    const auto script = policy_ != nullptr ? script_for(controller()) : nullptr;
    live::LivePair& pair =
        pair_.emplace(systems_, options_.seed, critic_ ? &*critic_ : nullptr, for_lockstep.get());
    TreeSettings own = job_.tree_settings();
    // The critic has the other half.
    if (critic_) own.max_memory /= 2;
    own.on_progress = [&](const Progress& progress) {
      trees_progress_ = progress;
      if (progress.p_value <= options_.alpha && !result_.found_after)
        result_.found_after = systems_.context().steps;
      if (!options_.early_stop && is_due_for_checking())
        pair.charge(check_independence(std::max(pair.episodes(), progress.episodes)));
      return doubt_.empty() && !pair.overflow() && systems_.context().report();
    };
    const histories::SharedRun sharing{
        plan_.alpha_for(Method::kConditioned),
        [&] { return pair.is_spent() ? 1 : systems_.context().spent_share(); },
        [&] { return has_critic_settled(); }};
    Comparison trees = histories::run_estimator(pair, own, workers_, script.get(), sharing);
    if (trees.verdict == Verdict::kDifferent)
      trees.found_after = result_.found_after.value_or(systems_.context().steps);
    result_ = std::move(trees);
    result_.episodes = pair.episodes();
    overflow_ = pair.overflow();
    if (result_.interrupted) result_.estimate.reset();
    if (overflow_ && critic_)
      result_.notes.push_back("The tree stopped, as " + *overflow_ + ". The critic went on alone.");
  }

  void run_critic_alone(transitions::TransitionTest& critic) {
    if (options_.early_stop && result_.verdict == Verdict::kDifferent) return;
    if (!job_.has_budget()) systems_.context().most_steps = kDefaultSteps;
    const u64 most_pairs = 2 * job_.most_episodes();
    u64 pairs = 2 * result_.episodes;
    const auto has_enough = [&] {
      return has_cause() &&
             systems_.context().steps >= critic.found_after().value_or(0) + kStepsForAFinding;
    };
    while (doubt_.empty() && !(options_.early_stop && (critic.is_settled() || has_enough()))) {
      const u64 played = critic.play_round(most_pairs - std::min(pairs, most_pairs));
      if (played == 0) break;
      pairs += played;
      if (is_due_for_checking()) pairs += 2 * check_independence((pairs + 1) / 2);
      if (is_checked_) name_causes(critic.is_settled());
    }
    result_.episodes = (pairs + 1) / 2;
  }

  void add_critics_answer(const transitions::TransitionTest& critic) {
    if (has_tree_ && result_.verdict != Verdict::kDifferent && critic.found_after()) {
      result_.witness = critic.witness();
      // Arrays have no names, so only the finding can say what was seen.
      if (result_.witness && result_.witness->trace.back().observation.empty())
        result_.witness.reset();
      // The tree's chances are those of its own test, which is not this witness.
      result_.details.test.clear();
      result_.details.chances.clear();
    }
    critic.add_answer(result_);
  }

  /// "Undetected" must not pass for more than was tested.
  void check_reach() {
    const std::optional<Coverage>& coverage = result_.coverage;
    const bool has_critic_tested =
        coverage && coverage->longest_episode > 0 && critic_ && critic_->could_have_found();
    const bool has_tree_tested = has_tree_ && result_.verdict == Verdict::kUndetected;
    // Only the critic reads rewards that are no part of the observations.
    const bool needs_critic =
        critic_ && systems_.compares_rewards() && !systems_.observes_rewards();
    if (!has_critic_tested && (!has_tree_tested || needs_critic)) {
      stats::withdraw_verdict(
          result_,
          critic_ ? "Too few steps were tested on both systems to find even a gross difference. "
                    "Give a larger budget, or a policy that acts."
                  : "Too few histories came twice in each system to find even a gross difference. "
                    "Leave `method` out, so that the critic runs too, or give a larger budget.");
      return;
    }
    result_.verdict = Verdict::kUndetected;
    result_.shortfall.clear();

    const u32 deepest =
        std::max(result_.search.depth, has_critic_tested ? coverage->longest_episode : 0);
    const u32 horizon = coverage ? coverage->episode_limit : options_.tree_horizon();
    const bool were_cut =
        coverage ? critic_ && critic_->cuts_longest_episodes() : pair_ && pair_->cuts_episodes();
    if (!were_cut || 2 * deepest >= horizon) return;
    if (!coverage || settings_.episode_limit) {
      stats::withdraw_verdict(
          result_, fmt::format("The tests reached only step {} of the `horizon` of {}. {}",
                               grouped(deepest), grouped(horizon),
                               critic_ ? "A larger budget goes further."
                                       : "Leave `method` out, so that the critic runs too."));
    } else if (coverage->endings[0][1] + coverage->endings[0][2] == 0 && !has_tree_) {
      // A system that never ends is only ever tested so far.
      result_.shortfall = fmt::format(
          "No episode ran to its end: the longest had {} steps. A larger budget goes further.",
          grouped(deepest));
    }
  }

  const PairJob& job_;
  Plan& plan_;
  const GivenPolicy* policy_ = job_.policy;
  const CompareOptions& options_ = job_.options;
  const transitions::CriticSettings settings_ = job_.critic_settings();
  /// Where a policy was given, and nothing else may act.
  Agent only_agent_;
  kernels::Workers workers_;
  live::LiveSystems systems_;
  bool has_tree_ = false;
  std::optional<transitions::TransitionTest> critic_;
  std::optional<live::LivePair> pair_;
  std::optional<std::string> overflow_;
  std::optional<u64> grace_ends_;
  Progress trees_progress_{0, 1, false};
  bool is_checked_ = false;
  std::array<bool, 2> has_sought_causes_{};
  std::string doubt_;
  Comparison result_;
};

}  // namespace

Comparison run_live(const PairJob& job, Plan& plan) {
  return LiveRun(job, plan).run();
}

}  // namespace tracegap
