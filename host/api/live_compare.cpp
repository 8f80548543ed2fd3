// `compare` and `evaluate` where a side may be a simulator.
#include "host/api/live_compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "host/api/live_plan.hpp"
#include "host/api/within.hpp"
#include "host/base/checks.hpp"
#include "host/base/text.hpp"
#include "host/estimate/estimator.hpp"
#include "host/live/live_controller.hpp"
#include "host/live/model_simulator.hpp"
#include "host/logs/log_data.hpp"
#include "host/recorded/run.hpp"
#include "host/sources/controller_script.hpp"
#include "host/sources/live_pair.hpp"
#include "host/transitions/transition_test.hpp"

namespace tracegap {
namespace live {
namespace {

/// With only a budget of episodes, the critic reads so many steps for each, and at least the
/// default. A step costs it far more than it costs a quick simulator and the tree.
constexpr u64 kCriticStepsPerEpisode = 2;
/// At an early stop by the critic, the tree gets so many more episodes to find a witness of its
/// own, if the difference is within its horizon.
constexpr u64 kEpisodesOfGrace = 500;

/// One run of whichever tests apply, on one budget and one alpha.
class LiveRun {
 public:
  /// With `agent_only`, the options' agent is the only tester.
  LiveRun(const AnySystem& first, const AnySystem& second, const GivenPolicy* policy,
          bool agent_only, const CompareOptions& options)
      : first_(first),
        policy_(policy),
        options_(options),
        workers_(options.threads),
        systems_(first, second, options, [this] { return report_progress(); }) {
    const std::string obstacle = systems_.obstacle_to_tree(options.method == Method::kConditioned);
    require(obstacle.empty() || options.method != Method::kConditioned,
            obstacle + ", which `method=conditioned` cannot read. Leave it out.");
    has_tree_ = obstacle.empty() && options.method != Method::kTransitions && !agent_only;
    if (options.method == Method::kConditioned) return;

    transitions::TransitionTest::Plan plan{rounds_for(options), has_tree_ ? 0.5 : 1};
    plan.rounds.has_testers = policy == nullptr && !agent_only;
    if (policy != nullptr) {
      const auto* graph = std::get_if<Policy>(&policy->rule);
      require(graph != nullptr || has_tree_, "alpha vectors need the tree. Leave `method` out.");
      plan.rounds.agent = graph != nullptr ? agent_for(*graph, first) : Agent();
    }
    if (!options.steps && !options.time_limit)
      plan.allowance = std::max(kDefaultSteps, kCriticStepsPerEpisode * options.episodes);
    // A table stands for an environment without its time limit.
    if (first.index() != second.index() && !has_horizon(options))
      plan.truncations_count_until = options.horizon;
    critic_.emplace(systems_, options, std::move(plan), workers_);
  }

  Comparison run() && {
    result_.method = Method::kTransitions;
    if (has_tree_) run_tree();
    // It also takes what the tree has left of a budget of steps or time.
    if (critic_ && (!has_tree_ || overflow_ || options_.steps || options_.time_limit))
      run_critic_alone(*critic_);
    if (critic_) add_critics_answer(*critic_);

    const std::vector<std::string> notes = systems_.notes();
    result_.notes.insert(result_.notes.begin(), notes.begin(), notes.end());
    result_.steps = systems_.budget().steps;
    // The tree's count has only the steps within it.
    if (critic_) result_.process_steps = result_.steps;
    result_.interrupted = systems_.interrupted() || interrupted_;
    if (result_.witness) result_.witness->sampled = true;
    result_.live = true;
    result_.device_detail = "live systems, stepped in turn";
    result_.seconds = systems_.budget().stopwatch.seconds();
    if (const auto& failure = systems_.failure())
      throw SimulatorError(*failure, std::move(result_));
    if (overflow_ && !critic_) {
      result_.interrupted = true;
      throw SimulatorError(
          *overflow_ +
              ". Leave `method` out, lower `reward_digits`, or pool them with `observations`.",
          std::move(result_));
    }
    if (result_.verdict != Verdict::kDifferent && !result_.interrupted) check_reach();
    return std::move(result_);
  }

 private:
  [[nodiscard]] u64 episodes_so_far() const {
    if (pair_ && !overflow_) return pair_->episodes();
    return std::max(critic_ ? critic_->pairs_read() / 2 : 0, result_.episodes);
  }

  bool report_progress() {
    if (!options_.on_progress || interrupted_) return !interrupted_;
    Progress progress = trees_progress_;
    progress.episodes = episodes_so_far();
    if (critic_) progress.p_value = std::min(progress.p_value, critic_->p_value());
    progress.steps = systems_.budget().steps;
    progress.share =
        std::max(systems_.budget().spent_share(), static_cast<double>(progress.episodes) /
                                                      static_cast<double>(most_episodes(options_)));
    interrupted_ = !options_.on_progress(progress);
    return !interrupted_;
  }

  bool has_critic_settled() {
    if (!critic_ || !critic_->found_after() || !critic_->is_settled()) return false;
    if (!grace_ends_) {
      const std::optional<Witness> witness = critic_->witness();
      const bool is_in_reach = !witness || witness->trace.size() <= options_.horizon + 1;
      grace_ends_ = episodes_so_far() + (is_in_reach ? kEpisodesOfGrace : 0);
    }
    return episodes_so_far() >= *grace_ends_;
  }

  void run_tree() {
    const auto controller = [&] {
      return policy_ != nullptr ? live_controller(*policy_, first_, systems_) : nullptr;
    };
    const auto for_lockstep = controller();
    const auto script = policy_ != nullptr ? script_for(controller()) : nullptr;
    LivePair& pair =
        pair_.emplace(systems_, options_.seed, critic_ ? &*critic_ : nullptr, for_lockstep.get());
    CompareOptions own = options_;
    own.episodes = most_episodes(options_);
    // The critic has the other half.
    if (critic_) own.max_memory /= 2;
    own.on_progress = [&](const Progress& progress) {
      trees_progress_ = progress;
      if (progress.p_value <= options_.alpha && !result_.found_after)
        result_.found_after = systems_.budget().steps;
      return !systems_.interrupted() && !pair.overflow() && report_progress();
    };
    const estimate::Sharing sharing{
        critic_ ? 0.5 : 1, [&] { return pair.is_spent() ? 1 : systems_.budget().spent_share(); },
        [&] { return has_critic_settled(); }};
    Comparison trees = estimate::run_estimator(pair, own, workers_, script.get(), sharing);
    if (trees.verdict == Verdict::kDifferent)
      trees.found_after = result_.found_after.value_or(systems_.budget().steps);
    result_ = std::move(trees);
    result_.episodes = pair.episodes();
    overflow_ = pair.overflow();
    if (result_.interrupted) result_.estimate.reset();
    if (overflow_ && critic_)
      result_.notes.push_back("The tree stopped, as " + *overflow_ + ". The critic went on alone.");
  }

  void run_critic_alone(transitions::TransitionTest& critic) {
    if (options_.early_stop && result_.verdict == Verdict::kDifferent) return;
    if (has_no_budget(options_)) systems_.budget().most_steps = kDefaultSteps;
    const u64 pairs = critic.run_alone(2 * (most_episodes(options_) - result_.episodes));
    result_.episodes += (pairs + 1) / 2;
  }

  void add_critics_answer(const transitions::TransitionTest& critic) {
    result_.p_value = std::min(result_.p_value, critic.p_value());
    result_.coverage = critic.coverage();
    std::ranges::move(critic.notes(), std::back_inserter(result_.notes));
    const std::optional<u64> found_after = critic.found_after();
    if (!found_after) return;
    result_.finding = critic.finding();
    result_.found_after = std::min(*found_after, result_.found_after.value_or(*found_after));
    if (has_tree_ && result_.verdict != Verdict::kDifferent) {
      result_.witness = critic.witness();
      // The tree's chances are those of its own test, which is not this witness.
      result_.details.test.clear();
      result_.details.chances.clear();
    }
    result_.verdict = Verdict::kDifferent;
  }

  /// "Undetected" must not pass for more than was tested.
  void check_reach() {
    const std::optional<Coverage>& coverage = result_.coverage;
    // One pair only trains the critic.
    const u32 deepest = std::max(result_.search.depth,
                                 coverage && coverage->pairs > 2 ? coverage->longest_episode : 0);
    require(deepest > 0,
            critic_
                ? "no step was tested on both systems. Give a larger budget, or a policy that acts."
                : "no step was tested on both systems, as no history came twice in each. Leave "
                  "`method` out, so that the critic runs too, or give a larger budget.");
    const bool is_open_ended = coverage && !has_horizon(options_);
    const u32 horizon = coverage ? coverage->episode_limit : options_.horizon;
    const auto& endings = coverage ? coverage->endings[0] : std::array<u64, 3>{};
    const bool were_cut =
        coverage ? critic_ && critic_->cuts_longest_episodes() : pair_ && pair_->cuts_episodes();
    if (!were_cut || 2 * deepest >= horizon ||
        (is_open_ended && (endings[1] + endings[2] > 0 || has_tree_)))
      return;
    result_.shortfall =
        is_open_ended ? fmt::format(
                            "No episode ran to its end: the longest had {} steps. A larger budget "
                            "goes further.",
                            grouped(deepest))
                      : fmt::format("The tests reached only step {} of the `horizon` of {}. {}",
                                    grouped(deepest), grouped(horizon),
                                    critic_ ? "A larger budget goes further."
                                            : "Leave `method` out, so that the critic runs too.");
  }

  const AnySystem& first_;
  const GivenPolicy* policy_;
  const CompareOptions& options_;
  kernels::Workers workers_;
  LiveSystems systems_;
  bool has_tree_ = false;
  std::optional<transitions::TransitionTest> critic_;
  std::optional<LivePair> pair_;
  std::optional<std::string> overflow_;
  std::optional<u64> grace_ends_;
  Progress trees_progress_{0, 1, false};
  bool interrupted_ = false;
  Comparison result_;
};

}  // namespace

Comparison run_live(const AnySystem& first, const AnySystem& second, const GivenPolicy* policy,
                    const CompareOptions& options) {
  check_live_options(options);
  if (policy == nullptr && (logs::is_recorded(first) || logs::is_recorded(second))) {
    return recorded::compare(
        first, second,
        {has_episodes(options) ? std::optional(options.episodes) : std::nullopt,
         has_horizon(options) ? std::optional(options.horizon) : std::nullopt},
        options);
  }
  if (options.within) return compare_within(first, second, policy, options);
  CompareOptions fitted = options;
  if (options.matching.moments > 1) fitted.method = Method::kConditioned;
  return LiveRun(first, second, policy, false, fitted).run();
}

}  // namespace live

Comparison compare(const AnySystem& first, const AnySystem& second, const CompareOptions& options) {
  return live::are_models(first, second)
             ? compare(std::get<Model>(first), std::get<Model>(second), options)
             : live::run_live(first, second, nullptr, options);
}

Comparison evaluate(const AnySystem& first, const AnySystem& second, const GivenPolicy& policy,
                    const CompareOptions& options) {
  return live::are_models(first, second)
             ? evaluate(std::get<Model>(first), std::get<Model>(second), policy, options)
             : live::run_live(first, second, &policy, options);
}

Comparison evaluate(const AnySystem& first, const AnySystem& second, const Agent& agent,
                    const CompareOptions& options) {
  require(static_cast<bool>(agent), "evaluate needs an agent to run.");
  CompareOptions with_agent = options;
  with_agent.agent = agent;
  live::check_live_options(with_agent);
  return live::LiveRun(first, second, nullptr, true, with_agent).run();
}

}  // namespace tracegap
