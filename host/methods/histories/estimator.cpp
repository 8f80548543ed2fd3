#include "host/methods/histories/estimator.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "host/methods/histories/evaluation.hpp"
#include "host/methods/histories/findings.hpp"
#include "host/methods/histories/fresh_counts.hpp"
#include "host/methods/histories/growth.hpp"
#include "host/methods/histories/learner.hpp"
#include "host/methods/histories/rollouts.hpp"
#include "host/methods/histories/schedule.hpp"
#include "host/methods/histories/seeker.hpp"
#include "host/methods/tree/passes.hpp"
#include "host/stats/power.hpp"

namespace tracegap::histories {
namespace {

/// A round has at least so many testers, in all and for each action, to cover the policy.
constexpr u64 kLeastTesters = 256;
constexpr u64 kLeastTestersPerAction = 16;
/// Smaller cohorts leave vector lanes empty.
constexpr u64 kLeastCohort = 4;
/// The list of novel counts gets the memory over this, since it is copied as it is merged.
constexpr u64 kMemoryPerNovelByte = 16;
/// Where another test stopped the run, the tree has found nothing to measure closely.
constexpr u64 kEpisodesForOthersStop = 1000;
/// The learner has found the difference once its value is so many standard errors above 0.
constexpr double kPlacedErrors = 4;
/// Too few to show anything at one node, but the bets by context pool many.
constexpr u64 kOpeningVisits = 4;
/// About what spreading the wealth over bets, and over their stakes, takes from its log.
constexpr double kCostOfHedging = 4;
constexpr u64 kNoEnd = ~u64{0};

/// The other half of the memory is for a round's lists, the threads' buffers, the sampler's caches
/// and the program.
u64 tree_bytes(const TreeSettings& settings) {
  return settings.max_memory / 2;
}

class Estimator {
 public:
  Estimator(SystemPair& systems, const TreeSettings& settings, const kernels::Workers& workers,
            Script* script, const Sharing& sharing, const Predictors* models)
      : systems_(systems),
        sharing_(sharing),
        settings_(settings),
        workers_(workers),
        scouting_(models != nullptr ? scout(*models, settings) : Scouting{}),
        tree_(systems.tree_spec(settings.horizon, tree_bytes(settings)), script),
        learner_(settings.gamma),
        seeker_(tree_, learner_, scouting_, workers),
        alpha_(sharing.alpha.value_or(stats::Ledger(settings.alpha))),
        rollouts_(settings.seed) {
    if (!is_thorough()) seeker_.hurry();
  }

  Comparison run() && {
    const bool stopped_early = learn();
    const Evaluation evaluation(tree_, learner_);
    // After an early stop, the evaluation is still a quarter of the run.
    const u64 learned_from = result_.episodes;
    const u64 held_out =
        std::min(learned_from / 3 + 1, different() ? kNoEnd : kEpisodesForOthersStop);
    // A tree that has not left its root takes no steps, so the end may only come nearer.
    const u64 latest = std::min(stopped_early ? learned_from + held_out : kNoEnd, budget());
    const auto end = [&] { return std::min(latest, budget()); };
    evaluating_ = true;
    for (u64 until = end(); result_.episodes < until && !result_.interrupted; until = end())
      play(until - result_.episodes);
    if (result_.episodes > learned_from && result_.episodes >= end()) {
      result_.estimate = evaluation.estimate(tree_, settings_.gamma, settings_.alpha);
    }
    const Alphabet& alphabet = systems_.alphabet();
    result_.policy = {alphabet.actions,  alphabet.observations, evaluation.policy(),
                      settings_.horizon, settings_.gamma,       alphabet.reset_step};
    result_.details.policy_visits = evaluation.visits(tree_);
    result_.stopped = result_.interrupted ? Stop::kInterrupted
                      : stopped_early     ? Stop::kVerdict
                                          : Stop::kEpisodes;
    conclude();
    return std::move(result_);
  }

 private:
  [[nodiscard]] double p_value() const { return alpha_.adjusted(seeker_.portfolio().p_value()); }
  [[nodiscard]] bool different() const { return alpha_.rejects(seeker_.portfolio().p_value()); }
  [[nodiscard]] bool could_have_found() const {
    return gross_evidence_ >= alpha_.log_goal() + kCostOfHedging;
  }

  [[nodiscard]] Knowledge knowledge() const {
    if (different()) return Knowledge::kCertain;
    return seeker_.has_suspect() ? Knowledge::kSuspected : Knowledge::kNone;
  }

  /// The episodes that the whole run is expected to have.
  [[nodiscard]] u64 budget() const {
    const double share = sharing_.spent_share ? sharing_.spent_share() : 0;
    if (share >= 1) return result_.episodes;
    if (share <= 0 || result_.episodes == 0) return settings_.episodes;
    return static_cast<u64>(
        std::min(as_double(result_.episodes) / share + 1, as_double(settings_.episodes)));
  }

  /// Under a given policy, only the tree's shape is left to learn.
  [[nodiscard]] u64 learning_budget() const {
    const u64 all = budget();
    const u64 held_out = std::max<u64>(all / 4 * (tree_.is_scripted() ? 2 : 1), 1);
    return std::max(all - std::min(all, held_out), result_.episodes);
  }

  [[nodiscard]] bool sweeps() const { return seeker_.sweeps() && !different(); }

  /// Under a given policy, whatever the tree leaves out widens the interval.
  [[nodiscard]] bool is_thorough() const {
    return settings_.early_stop || tree_.is_scripted() || !systems_.has_cheap_episodes() ||
           sweeps();
  }

  [[nodiscard]] Schedule schedule_for(u64 budget) const {
    return {budget, settings_.horizon, is_thorough()};
  }

  [[nodiscard]] bool is_settled() const {
    return sharing_.is_settled ? sharing_.is_settled() || different() : different();
  }

  /// Returns whether it stopped before its budget.
  bool learn() {
    u64 budget = learning_budget();
    for (u64 round = Schedule::kFirstRound; result_.episodes < budget;) {
      const u64 rollouts =
          schedule_for(budget).rollouts_after(result_.episodes, std::min(round, longest_round_));
      const Detour detour = steer_round(round, budget);
      play(std::min(round, budget - result_.episodes));
      detour.undo(tree_);
      const bool stopping = result_.interrupted || (settings_.early_stop && is_settled());
      budget = learning_budget();
      if (!stopping) run_rollouts(rollouts, budget);
      if (!stopping && !different()) explore(budget);
      learner_.update(tree_, result_.episodes, stopping ? result_.episodes : budget, workers_);
      result_.details.curve.push_back(
          {result_.episodes, learner_.root_value(), std::sqrt(learner_.root_variance())});
      if (stopping || result_.episodes == budget) break;
      if (!different()) seeker_.review();
      const Schedule schedule = schedule_for(budget);
      round = schedule.round_after(result_.episodes, knowledge());
      grow_for(schedule, result_.episodes + std::min(round, longest_round_), budget);
    }
    return result_.episodes < budget;
  }

  /// Readies the tree for a round that ends at the episode `until`.
  void grow_for(const Schedule& schedule, u64 until, u64 budget) {
    const bool selective = different() && !tree_.is_scripted();
    GrowthRule rule =
        growth_rule(result_.episodes, budget, selective, learner_.root_value(), settings_.gamma,
                    schedule.node_price(tree_.bytes() / tree_.node_count()));
    if (schedule.is_opening(result_.episodes, knowledge())) rule.least_visits = kOpeningVisits;
    const u64 affordable = schedule.affordable_bytes(until, knowledge());
    const u64 paced = schedule.paced_bytes(until, tree_.node_limit_bytes());
    rule.allowed_bytes = std::min(affordable, paced);
    const bool all_fit = grow(tree_, learner_, rule, workers_);
    held_back_by_memory_ = !all_fit && paced < affordable;
  }

  Detour steer_round(u64 round, u64 budget) {
    if (!different()) return seeker_.steer_round(rollouts_, result_.episodes, round, budget);
    const bool is_placed =
        learner_.root_value() > kPlacedErrors * std::sqrt(learner_.root_variance());
    return is_placed ? Detour{} : seeker_.steer_to_hints(round);
  }

  void explore(u64 budget) {
    const auto [episodes, steps] =
        seeker_.explore(systems_, result_.episodes, budget - result_.episodes);
    result_.episodes += episodes;
    result_.process_steps += steps;
  }

  void run_rollouts(u64 wanted, u64 budget) {
    for (u64 done = 0; done < wanted && result_.episodes + Rollouts::kEpisodes <= budget; ++done) {
      result_.process_steps += rollouts_.run(systems_, result_.episodes, tree_, workers_);
      result_.episodes += Rollouts::kEpisodes;
    }
  }

  /// As large as still leaves a round many different testers. While no difference is known, it pays
  /// to try more sequences of actions, each less often.
  [[nodiscard]] u32 cohort_size(u64 round_episodes) const {
    if (evaluating_ || tree_.is_scripted()) return kernels::kMaxCohort;
    if (sweeps()) return 1;
    u64 size = round_episodes /
               std::max<u64>(kLeastTesters, kLeastTestersPerAction * tree_.spec().actions);
    if (!different()) size = std::min(size, least_visits(result_.episodes));
    return static_cast<u32>(
        std::bit_floor(std::clamp<u64>(size, kLeastCohort, kernels::kMaxCohort)));
  }

  /// Observations that have no slot are listed, and that list must fit in memory too.
  void limit_rounds(u64 episodes, std::size_t listed) {
    const double room =
        as_double(settings_.max_memory / kMemoryPerNovelByte / sizeof(kernels::NovelCount));
    const double fitting = as_double(episodes) * room / as_double(listed + 1);
    longest_round_ = static_cast<u64>(std::clamp(fitting, as_double(Schedule::kFirstRound),
                                                 as_double(kernels::kMaxRoundEpisodes)));
  }

  /// Plays as many of `episodes` as fit a round.
  void play(u64 episodes) {
    const u64 length = std::min(episodes, longest_round_);
    const PlayedRound played =
        play_round(systems_, tree_, {result_.episodes, length, cohort_size(length)}, [&](u64 done) {
          return !settings_.on_progress || settings_.on_progress({done, p_value(), evaluating_});
        });
    result_.episodes += played.episodes;
    result_.interrupted = played.interrupted || scouting_.interrupted;
    limit_rounds(played.episodes, played.counts.novel.size());
    const std::vector<EdgeId> touched = touched_edges(tree_, played.counts, workers_);
    seeker_.settle({tree_, played.counts, touched});
    weigh_power(played.counts, touched);
    if (different()) seeker_.rest();
    result_.process_steps += tree_.absorb(played.counts, touched, workers_);
  }

  /// A bet needs a hint from an earlier round, so an edge's first visits win nothing.
  void weigh_power(const kernels::Counts& counts, std::span<const EdgeId> touched) {
    for (const EdgeId edge : touched) {
      if (could_have_found()) return;
      const bool is_reset = tree_.spec().reset_step && tree_.node_of(edge) == kRoot;
      if (is_reset || std::ranges::min(tree_.visits(edge)) == 0) continue;
      const Totals fresh = fresh_visits(tree_, edge, counts);
      gross_evidence_ += stats::gross_evidence(as_double(fresh[0]), as_double(fresh[1]));
    }
  }

  void conclude() {
    result_.p_value = p_value();
    seeker_.portfolio().list(result_.details.bets);
    result_.search = describe_search(tree_, settings_.alpha);
    result_.search.memory_limited = result_.search.memory_limited || held_back_by_memory_;
    if (result_.search.memory_limited) {
      result_.notes.emplace_back(
          "The tree stopped growing at its memory limit. A larger `max_memory` looks further.");
    }
    std::optional<Finding> finding;
    learner_.summarise(tree_, workers_);
    if (different()) finding = seeker_.finding(systems_);
    if (!finding) {
      const auto first_action = static_cast<u32>(result_.policy.nodes[0].action);
      finding = finding_at(tree_.edge(kRoot, first_action), tree_, systems_);
    }
    fill_details(tree_, *finding, result_.details);
    if (!different()) {
      // Only the verdict's test may call the systems different.
      if (result_.estimate) result_.estimate->low = 0;
      if (scouting_.has_witness) {
        result_.shortfall =
            "The models themselves differ, but by too little for these `episodes` to show. "
            "'tracegap diff' measures it.";
      } else if (!could_have_found() && scouting_.kinship == Kinship::kUnknown) {
        result_.shortfall =
            "Too few episodes were compared to find even a gross difference. Give a larger budget.";
      }
      if (!result_.shortfall.empty()) result_.verdict = Verdict::kUndecided;
      return;
    }
    result_.verdict = Verdict::kDifferent;
    result_.witness = std::move(finding->witness);
    if (!result_.witness || !separates(*result_.witness)) {
      result_.notes.emplace_back(
          "The models themselves confirm none of the differences in the counts. This may be one of "
          "the false alarms that `alpha` allows; try another `seed`.");
    }
  }

  SystemPair& systems_;
  const Sharing& sharing_;
  const TreeSettings& settings_;
  const kernels::Workers& workers_;
  Scouting scouting_;
  Tree tree_;
  Learner learner_;
  Seeker seeker_;
  stats::Ledger alpha_;
  double gross_evidence_ = 0;
  Rollouts rollouts_;
  Comparison result_;
  u64 longest_round_ = Schedule::kFirstRound;
  bool evaluating_ = false;
  bool held_back_by_memory_ = false;
};

}  // namespace

Comparison run_estimator(SystemPair& systems, const TreeSettings& settings,
                         const kernels::Workers& workers, Script* script, const Sharing& sharing,
                         const Predictors* models) {
  return Estimator(systems, settings, workers, script, sharing, models).run();
}

}  // namespace tracegap::histories
