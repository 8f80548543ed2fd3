// The tree of histories and the critic, where a side is a log or a sampler.
#include <fmt/format.h>

#include <algorithm>

#include "host/api/runs.hpp"
#include "host/core/checks.hpp"
#include "host/core/text.hpp"
#include "host/methods/recorded/causes.hpp"
#include "host/methods/recorded/tree_test.hpp"
#include "host/stats/verdict.hpp"

namespace tracegap {
namespace recorded {
namespace {

constexpr u64 kDefaultCriticSteps = 1'000'000;
/// On symbols the critic only adds to the tree, and would take far longer than it.
constexpr u64 kDefaultCriticStepsOnSymbols = 100'000;
/// A critic that may be unfair gives no verdict, so it spends nothing of the run's alpha.
constexpr double kUnfairCriticsShare = 0.2;
/// Under this share, the tree alone gives no pass.
constexpr double kLeastShareToPass = 0.01;
/// What the walk needs for an episode at worst: its span, its outcome, and a history of its own.
constexpr u64 kBytesPerEpisode = 232;

class Run {
 public:
  Run(const PairJob& job, Plan& plan, RecordedSettings settings)
      : job_(job),
        systems_{&job.first, &job.second},
        plan_(plan),
        options_(job.options),
        settings_(std::move(settings)),
        seeds_(seeds_for(systems_, options_.seed)),
        context_(settings_.time_limit, std::nullopt, [this] { return report_progress(); }),
        most_episodes_(std::min(options_.episodes.value_or(~u64{0}),
                                std::max<u64>(options_.max_memory / 4 / kBytesPerEpisode, 1))) {}

  /// The step at which a log's flag may mark a time limit that the other side lacks.
  [[nodiscard]] std::optional<u32> possible_time_limit() const {
    return encoding_ ? encoding_->possible_time_limit : std::nullopt;
  }

  Comparison run() {
    result_.method = Method::kTransitions;
    const bool is_open = open();
    // Only their first draws show that two samplers give completions.
    const auto completes = [](const std::optional<EpisodeStore>& store) {
      return store && !store->front().data().completions.empty();
    };
    if (options_.method == Method::kAuto && std::ranges::all_of(stores_, completes))
      return run_completions(job_, std::move(stores_), context_);
    if (is_open) test(encoding_.emplace(systems_, stores_, options_.matching));
    result_.interrupted = context_.interrupted() || collector_.failure();
    if (result_.interrupted) result_.estimate.reset();
    result_.episodes = logs_.episodes[0] + logs_.episodes[1];
    result_.steps = result_.process_steps = logs_.steps[0] + logs_.steps[1];
    result_.live = true;
    result_.device_detail = "recorded episodes";
    result_.seconds = context_.elapsed();
    result_.compile_seconds = context_.compile_seconds();
    for (u32 side = 0; side < 2; ++side) {
      if (const Log* log = systems_[side]->log()) logs_.first_steps[side] = log->first_steps();
    }
    result_.logs = std::move(logs_);
    if (const auto& failure = collector_.failure())
      stats::throw_failure(*failure, std::move(result_));
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool report_progress() const {
    if (!options_.on_progress) return true;
    Progress progress{0, result_.p_value, false, context_.steps, context_.spent_share()};
    for (const std::optional<EpisodeStore>& store : stores_) {
      if (!store || !store->can_grow()) continue;
      progress.episodes = store->size();
      progress.share = std::max(progress.share, static_cast<double>(store->size()) /
                                                    static_cast<double>(collector_.full_size()));
    }
    return options_.on_progress(progress);
  }

  /// Returns false if a sampler's first draw took all the time.
  bool open() {
    for (u32 side = 0; side < 2; ++side) {
      if (systems_[side]->can(&Abilities::step)) continue;
      if (systems_[side]->sampler() != nullptr && !context_.goes_on()) {
        result_.stopped = context_.why_stopped(Stop::kTimeLimit);
        stats::withdraw_verdict(result_, why_untested());
        return false;
      }
      // The first side leaves the second its half of the time.
      stores_[side].emplace(*systems_[side], most_episodes_, seeds_[side],
                            [&] { return context_.goes_on(kDrawingShareOfTime * (side + 1) / 2); });
    }
    return true;
  }

  void test(TokenEncoding& encoding) {
    for (u32 side = 0; side < 2; ++side) {
      if (stores_[side]) continue;
      if (systems_[side]->can(&Abilities::predict)) {
        model_ = systems_[side]->model();
      } else {
        runner_.emplace(systems_[side]->simulator(), encoding, seeds_[side], context_);
        if (const std::optional<EpisodeStore>& log = stores_[1 - side]) {
          time_limits_.emplace(*log, 1 - side, encoding, runner_->truncations(),
                               settings_.episode_limit, options_.alpha);
        }
      }
    }
    const Recordings recordings{stores_, runner_ ? &*runner_ : nullptr, collector_, encoding,
                                time_limits_ ? &*time_limits_ : nullptr};
    constexpr const char* kRealNumbers =
        "Real numbers leave no two episodes with the same history, so only the critic of "
        "transitions can compare them.";
    if (encoding.is_continuous) plan_.rule_out(Method::kConditioned, kRealNumbers);
    if (const std::string obstacle = obstacle_to_pairing(encoding); !obstacle.empty())
      plan_.rule_out(Method::kTransitions, obstacle);
    std::optional<TreeReading> tree;
    if (plan_.has(Method::kConditioned)) {
      tree = run_tree(recordings, {model_, alpha_for(Method::kConditioned), checks_independence()},
                      settings_, context_, result_, logs_);
    }
    if (tree) {
      tree_ = std::move(*tree);
      result_.method = Method::kConditioned;
      assume(fmt::format("{} saw nothing that the comparison does not",
                         encoding.has_actions ? "what chose their actions and stopped them"
                                              : "what stopped their recording"));
      if (time_limits_) time_limits_->add_answer(result_);
      if (result_.verdict != Verdict::kDifferent && !collector_.failure()) read_on(recordings);
    } else {
      plan_.rule_out(Method::kConditioned, kRealNumbers);
      read_by_critic(recordings);
      for (u32 side = 0; side < 2; ++side) {
        const std::optional<EpisodeStore>& store = stores_[side];
        logs_.episodes[side] = store ? store->size() : result_.coverage.value_or(Coverage()).pairs;
        logs_.steps[side] =
            std::max(store ? store->steps(settings_.episode_limit) : 0, critic_.steps[side]);
      }
    }
    for (u32 side = 0; side < 2; ++side)
      logs_.steps_compared[side] = std::max(logs_.steps_compared[side], critic_.steps[side]);
    if (runner_ && options_.matching.observations.empty()) runner_->require_common_symbols();
    const std::string doubt = result_.verdict == Verdict::kDifferent ? doubt_of_difference(encoding)
                                                                     : doubt_of_pass(encoding);
    if (!doubt.empty()) stats::withdraw_verdict(result_, doubt);
    logs_.has_actions = encoding.has_actions;
    if (!tree_.cases.cases.empty()) {
      if (result_.verdict == Verdict::kDifferent && result_.causes.empty())
        result_.causes = causes_in(tree_.cases, options_.alpha);
      add_graph(tree_.cases, options_.alpha, result_);
    }
    add_notes(encoding);
  }

  stats::Ledger alpha_for(Method method) {
    return plan_.alpha_for(method).take(time_limits_ ? 1 - TimeLimitTest::kShare : 1);
  }

  void assume(std::string_view more) {
    logs_.assumption = fmt::format("Episodes are independent, and {}.", more);
  }

  /// Why the critic's pairs of episodes would not be exchangeable. Empty if they are.
  [[nodiscard]] std::string obstacle_to_pairing(const TokenEncoding& encoding) const {
    if (model_ != nullptr)
      return "A log is held against a model's exact chances, which the critic does not read.";
    if (!encoding.has_actions || (runner_ ? options_.open_loop : options_.same_policy)) return "";
    // Only the critic can tell whether the simulator is restored.
    if (runner_ && encoding.is_continuous) return "";
    return runner_
               ? kReplayIsUnfair
               : "The critic compares two logs only if one policy chose the actions in both, or "
                 "it would take another policy for another system. If one did, give "
                 "`same_policy`. If not, compare each log with a simulator, or round its numbers "
                 "to a few values.";
  }

  /// Dependence on one side alone is a difference, and a model has none.
  [[nodiscard]] bool checks_independence() const {
    return !options_.independent && model_ == nullptr;
  }

  [[nodiscard]] bool grows() const { return collector_.grows(0) || collector_.grows(1); }
  [[nodiscard]] bool has_tree() const { return result_.method == Method::kConditioned; }

  [[nodiscard]] CriticPlan critic_plan(const stats::Ledger& alpha, bool checks) const {
    u64 pairs = grows() ? collector_.full_size() : most_episodes_;
    for (const std::optional<EpisodeStore>& store : stores_) {
      if (store && (has_tree() || !store->can_grow())) pairs = std::min<u64>(pairs, store->size());
    }
    return {has_tree() ? kDefaultCriticStepsOnSymbols : kDefaultCriticSteps, pairs,
            settings_.episode_limit, alpha, checks};
  }

  void read_by_critic(const Recordings& recordings) {
    CriticPlan plan = critic_plan(alpha_for(Method::kTransitions), checks_independence());
    plan.may_react = runner_ && recordings.encoding.has_actions && !options_.open_loop;
    const Comparison before = result_;
    critic_ = run_critic(recordings, plan, settings_, context_, result_);
    // Were the actions blind, only a false alarm would lead here. So this adds none.
    if (critic_.actions_react && critic_.can_restore) {
      plan.may_react = true;
      critic_ = run_critic(recordings, plan, settings_, context_, result_ = before);
      result_.notes.emplace_back(
          "The logged actions follow the observations, so `open_loop` was set aside.");
    }
    if (time_limits_) time_limits_->add_answer(result_);
    if (critic_.stopped != Stop::kEpisodes) {
      result_.stopped = critic_.stopped;
    } else if (!has_tree()) {
      result_.stopped = grows() ? Stop::kEpisodes : Stop::kEndOfLog;
    }
    assume(plan.may_react ? "an observation shows all of the simulator's state"
           : runner_ ? "neither the logged actions nor where the log stops depends on what was seen"
           : recordings.encoding.has_actions
               ? "one policy chose the actions and the stops on both sides"
               : "both sides stop recording by one rule");
  }

  /// Where the critic's pairing may not be fair, it cannot show a difference. It can still show
  /// that the steps which the tree left hold none.
  void read_on(const Recordings& recordings) {
    const bool is_paired = plan_.has(Method::kTransitions);
    const bool is_plainly_unfair =
        (logs_.actions && logs_.actions->witness) || (tree_.reacts && !is_paired);
    if (model_ != nullptr || options_.method == Method::kConditioned ||
        tree_.least_share >= kShareThatNeedsHelp)
      return;
    if (is_plainly_unfair) {
      has_unfair_win_ = tree_.rest_differs_grossly;
      return;
    }
    if (is_paired && !tree_.stop_apart) return read_by_critic(recordings);
    Comparison apart;
    critic_ = run_critic(
        recordings, critic_plan(stats::Ledger(options_.alpha).take(kUnfairCriticsShare), false),
        settings_, context_, apart);
    has_unfair_win_ = apart.verdict == Verdict::kDifferent;
    if (has_unfair_win_) critic_ = {.cut_at = critic_.cut_at};
  }

  [[nodiscard]] std::string why_untested() const {
    return fmt::format(
        "Too few episodes were compared to find even a gross difference{}.",
        result_.stopped == Stop::kTimeLimit ? ", as the `time_limit` came first"
        : logs_.steps_compared[0] + logs_.steps_compared[1] == 0 &&
                logs_.episodes[0] + logs_.episodes[1] > 0
            ? ". The sides have no history and action in common: check the `columns`"
            : ". The steps of one episode may depend on each other, so it takes some tens of "
              "episodes on each side");
  }

  /// Each is empty if the verdict stands.
  [[nodiscard]] std::string doubt_of_difference(const TokenEncoding& encoding) const {
    const auto count = [&](bool (EpisodeStore::*is)() const) {
      return std::ranges::count_if(stores_,
                                   [&](const auto& each) { return each && (*each.*is)(); });
    };
    if (std::string doubt = encoding.doubt_of_spelling(); !doubt.empty()) return doubt;
    if (critic_.actions_react) {
      return "The logged actions follow the observations, so `open_loop` does not hold, and a "
             "replay of them would differ from the log of an equal system. Let the simulator be "
             "restored, with restore= in Python. Or record the simulator under the same policy and "
             "compare the logs with `same_policy`.";
    }
    if (tree_.may_rest_on_rewards) {
      return "The observations differ, but not once the rewards before them are allowed for. "
             "Give `observe_rewards` if the policy saw the rewards, or else `ignore_rewards`.";
    }
    if (checks_independence() && count(&EpisodeStore::is_made_of_copies) == 2) {
      return "On both sides every episode has copies, which count as further evidence and are "
             "none. Keep one of each, or give `independent`.";
    }
    const bool varies = tree_.varies_within_both || critic_.varies_within_both;
    if (!varies || count(&EpisodeStore::is_sorted) > 0) return "";
    return "What tells the sides apart varies as much between stretches of each side's own "
           "episodes, as when they are gathered over days or hold copies. Record episodes of more "
           "such stretches and keep one from each, or give `independent` if their order means "
           "nothing.";
  }

  [[nodiscard]] std::string doubt_of_pass(const TokenEncoding& encoding) const {
    if (tree_.is_cut_short)
      return context_.interrupted() ? "The run was interrupted before all steps were read."
                                    : "The `time_limit` came before all steps were read.";
    if (!critic_.doubt.empty()) return critic_.doubt;
    if (!critic_.could_have_found && !tree_.could_have_found) return why_untested();
    if (std::string doubt = encoding.observations.doubt(); !doubt.empty()) return doubt;
    if (std::string doubt = time_limits_ ? time_limits_->doubt() : ""; !doubt.empty()) return doubt;
    if (critic_.cut_at) {
      return fmt::format(
          "Steps after the first {} of an episode were not read. Raise `max_memory`, or give a "
          "`horizon`.",
          grouped(*critic_.cut_at));
    }
    if (has_unfair_win_) {
      return fmt::format(
          "The sides differ after their histories have parted, which may come of the systems or of "
          "how the episodes were made. {}give a `horizon` to compare their first steps alone.",
          tree_.rest_differs_grossly ? "Record both under one policy, or "
          : runner_ ? "If the logged actions did not react to observations, give `open_loop`. Or "
          : tree_.stop_apart ? "If every episode ran to its end, give `complete`. Or "
                             : "If one policy chose the actions in both, give `same_policy`. Or ");
    }
    if (critic_.could_have_found || model_ != nullptr || tree_.share_compared >= kLeastShareToPass)
      return "";
    return fmt::format(
        "Only {:.2g}% of the steps could be compared, since the histories soon part. Give a "
        "`horizon` to compare the first steps alone, or more episodes under one policy.",
        100 * tree_.share_compared);
  }

  void add_notes(TokenEncoding& encoding) {
    const bool has_paid = runner_ && runner_->states_rewards();
    result_.rewards_left_out =
        runner_ && !options_.matching.ignore_rewards
            ? encoding.compares_rewards != has_paid &&
                  !(encoding.compares_rewards && options_.matching.observe_rewards)
            : encoding.has_rewards_on_one_side;
    encoding.actions.add_notes(encoding.notes);
    encoding.observations.add_notes(encoding.notes);
    for (const std::optional<EpisodeStore>& store : stores_) {
      if (!store || store->can_grow() || store->size() == store->front().episodes()) continue;
      const bool is_asked = options_.episodes == store->size();
      result_.search.memory_limited = result_.search.memory_limited || !is_asked;
      if (result_.stopped == Stop::kEndOfLog)
        result_.stopped = is_asked ? Stop::kEpisodes : Stop::kMemoryLimit;
      encoding.notes.push_back(fmt::format(
          "Of the {} episodes of {}, a random {} were compared. A larger `{}` takes more.",
          grouped(store->front().episodes()), store->front().name(), grouped(store->size()),
          is_asked ? "episodes" : "max_memory"));
    }
    result_.notes.insert(result_.notes.begin(), encoding.notes.begin(), encoding.notes.end());
  }

  const PairJob& job_;
  std::array<const AnySystem*, 2> systems_;
  Plan& plan_;
  const CompareOptions& options_;
  const RecordedSettings settings_;
  std::array<u64, 2> seeds_;
  RunContext context_;
  u64 most_episodes_;
  std::array<std::optional<EpisodeStore>, 2> stores_;
  std::optional<TokenEncoding> encoding_;
  const Model* model_ = nullptr;
  std::optional<Runner> runner_;
  std::optional<TimeLimitTest> time_limits_;
  Collector collector_{stores_, runner_, options_.episodes, most_episodes_, settings_, context_};
  /// As they are by default where the test did not run.
  TreeReading tree_;
  CriticReading critic_;
  bool has_unfair_win_ = false;
  LogComparison logs_;
  Comparison result_;
};

}  // namespace

}  // namespace recorded

Comparison run_recorded(const PairJob& job, Plan& plan) {
  Plan second_plan = plan;
  recorded::RecordedSettings settings = job.recorded_settings();
  std::optional<recorded::Run> first(std::in_place, job, plan, settings);
  Comparison result = first->run();
  const u32 limit = first->possible_time_limit().value_or(0);
  first.reset();
  if (result.verdict != Verdict::kDifferent || limit < 2 ||
      limit > settings.episode_limit.value_or(limit))
    return result;
  // The difference stands if it shows before that step too. A second look can only take it away.
  settings.episode_limit = limit - 1;
  settings.horizon = std::min(settings.horizon, limit - 1);
  if (settings.time_limit)
    settings.time_limit = std::max(*settings.time_limit - result.seconds, result.seconds);
  Comparison early = recorded::Run(job, second_plan, settings).run();
  early.seconds += result.seconds;
  if (early.verdict == Verdict::kDifferent || early.interrupted) return early;
  stats::withdraw_verdict(
      result, fmt::format("The sides differ at step {}, where a log's flag may mark a time limit "
                          "that the other side lacks. If it does, give `horizon={}`, and otherwise "
                          "`columns=terminated=done`.",
                          limit, limit - 1));
  return result;
}

}  // namespace tracegap
