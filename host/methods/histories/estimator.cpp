#include "host/methods/histories/estimator.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/core/heuristic.hpp"
#include "host/methods/histories/evaluation.hpp"
#include "host/methods/histories/explorer.hpp"
#include "host/methods/histories/findings.hpp"
#include "host/methods/histories/learner.hpp"
#include "host/methods/histories/schedule.hpp"
#include "host/methods/tree/passes.hpp"
#include "host/stats/portfolio.hpp"

namespace tracegap::histories {
namespace {

Heuristic edge_bets{"learner", "edge-bets"};
Heuristic action_bets{"learner", "action-bets"};
Heuristic observation_bets{"learner", "observation-bets"};
Heuristic step_bets{"learner", "step-bets"};
Heuristic model_bets{"learner", "model-bets"};
Heuristic model_route{"learner", "route"};
Heuristic halving{"learner", "halving"};
Heuristic sweeping{"learner", "sweeps"};
Heuristic rollouts{"learner", "rollouts"};
Heuristic rollout_steering{"learner", "rollout-steering"};
Heuristic novelty{"learner", "novelty"};
Heuristic novelty_steering{"learner", "novelty-steering"};

/// Shares of a round: for the strongest hints, the archive of novel histories and the rollouts'
/// ends; and for the models' route, which leaves the others only their part of what remains.
constexpr double kHalvingShare = 0.4;
constexpr double kArchiveShare = 0.15;
constexpr double kRolloutEndsShare = 0.2;
constexpr double kRouteShare = 0.9;
/// A route is taken if the run's episodes would gain at least this much log e-value on it.
constexpr double kLeastRouteEvidence = 1;
/// With this many actions, even two steps make more tests than a run can repeat often. It then
/// sweeps: it tries every action after every short history, which takes a large tree.
constexpr u32 kManyActions = 32;
/// The models' bets start with this many times the wealth of each other family.
constexpr double kModelBetsWeight = 6;
/// Where the host is to be spared, contexts are read at this many edges a round.
constexpr std::size_t kQuickPooledEdges = 2048;
/// The list of novel counts gets the memory over this, since it is copied as it is merged.
constexpr u64 kMemoryPerNovelByte = 16;
/// Where another test stopped the run, the tree has found nothing to measure closely.
constexpr u64 kEpisodesForOthersStop = 1000;
/// About what spreading the wealth over bets, and over their stakes, takes from its log.
constexpr double kCostOfHedging = 4;
constexpr u64 kNoEnd = ~u64{0};

class Estimator {
 public:
  Estimator(SystemPair& systems, const TreeSettings& settings, const kernels::Workers& workers,
            Script* script, const SharedRun& sharing, const Predictors* models)
      : systems_(systems),
        sharing_(sharing),
        settings_(settings),
        workers_(workers),
        tree_(systems.tree_spec(settings.horizon, settings.tree_bytes()), script),
        advice_(models != nullptr ? consult(*models, settings, tree_) : ModelAdvice{}) {
    // The best bet on models that are known to be equal is none.
    if (advice_.agreement == Agreement::kEqual) return;
    const auto enrol = [&](const Heuristic& is_on, stats::Bet bet, auto family, double weight = 1) {
      if (!is_on) return;
      bets_.push_back(std::move(family));
      portfolio_.enrol(bet, weight);
    };
    enrol(edge_bets, stats::Bet::kTreeEdges, bets_by_edge(learner_.summaries(), workers));
    if (advice_.agreement == Agreement::kClose) return;
    const auto by = [&](SharedContext context) { return bets_by_context(context, tree_.spec()); };
    enrol(action_bets, stats::Bet::kTreeActions, by(SharedContext::kAction));
    enrol(observation_bets, stats::Bet::kTreeObservations,
          by(SharedContext::kObservationAndAction));
    if (sweeps()) enrol(step_bets, stats::Bet::kTreeSteps, by(SharedContext::kStepBefore));
    if (!advice_.edges.empty())
      enrol(model_bets, stats::Bet::kTreeSteered, bets_by_models(advice_.edges), kModelBetsWeight);
  }

  Comparison run() && {
    const bool stopped_early = learn();
    const auto best_edge = [&](NodeId node) { return learner_.best_edge(node); };
    const Evaluation evaluation(tree_, best_edge);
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
    fill_policy(tree_, best_edge, systems_.alphabet(), settings_, result_);
    result_.stopped = result_.interrupted ? Stop::kInterrupted
                      : stopped_early     ? Stop::kVerdict
                                          : Stop::kEpisodes;
    conclude();
    return std::move(result_);
  }

 private:
  [[nodiscard]] double p_value() const { return alpha_.adjusted(portfolio_.p_value()); }
  [[nodiscard]] bool different() const { return alpha_.rejects(portfolio_.p_value()); }
  [[nodiscard]] u64 budget() const {
    return settings_.expected_episodes(result_.episodes, sharing_.spent_share);
  }

  /// Under a given policy, only the tree's shape is left to learn.
  [[nodiscard]] u64 learning_budget() const {
    const u64 all = budget();
    const u64 held_out = std::max<u64>(all / 4 * (tree_.is_scripted() ? 2 : 1), 1);
    return std::max(all - std::min(all, held_out), result_.episodes);
  }

  /// Whether it is looking for a difference. There is no point where the models agree, and no
  /// freedom under a given policy.
  [[nodiscard]] bool searches() const {
    return advice_.agreement == Agreement::kUnknown && !tree_.is_scripted() && !different();
  }
  [[nodiscard]] bool sweeps() const {
    return sweeping && searches() && tree_.spec().actions >= kManyActions;
  }

  /// Under a given policy, whatever the tree leaves out widens the interval.
  [[nodiscard]] Schedule schedule() const {
    const bool thorough =
        settings_.early_stop || tree_.is_scripted() || !systems_.has_cheap_episodes() || sweeps();
    return {tree_, result_.episodes, learning_budget(), thorough, different()};
  }

  /// Returns whether it stopped before its budget.
  bool learn() {
    u64 budget = learning_budget();
    for (u64 round = Schedule::kFirstRound; result_.episodes < budget;) {
      const auto replaced = steer_round(round, budget);
      play(std::min(round, budget - result_.episodes));
      for (const auto& [node, chances] : replaced) tree_.policy().set(node, chances);
      const bool stopping =
          result_.interrupted ||
          (settings_.early_stop && ((sharing_.is_settled && sharing_.is_settled()) || different()));
      budget = learning_budget();
      if (rollouts && !stopping) explorer_.roll_out(budget);
      if (novelty && !stopping && searches()) explorer_.search_novelty(budget);
      learner_.update(result_.episodes, stopping ? result_.episodes : budget, workers_);
      const Learner::ActionValue root = learner_.root();
      result_.details.curve.push_back({result_.episodes, root.value, std::sqrt(root.variance)});
      if (stopping || result_.episodes == budget) break;
      if (sweeps()) sweep(tree_, learner_.summaries().changed_nodes(), workers_);

      const Schedule next = schedule();
      round = next.next_round();
      const u64 until = result_.episodes + std::min(round, longest_round_);
      const u64 affordable = next.affordable_bytes(until);
      const u64 paced = next.paced_bytes(until);
      const bool all_fit = grow(tree_, learner_.summaries(), next.growth_rule(learner_),
                                std::min(affordable, paced), workers_);
      held_back_by_memory_ = !all_fit && paced < affordable;
    }
    return result_.episodes < budget;
  }

  std::vector<std::pair<NodeId, std::vector<double>>> steer_round(u64 round, u64 budget) {
    if (different()) return {};
    std::vector<Destination> destinations;
    if (halving && searches())
      destinations = halve(tree_, learner_.summaries(), sweeps(), kHalvingShare, round, workers_);
    // In a sweep, the archive needs the rollouts' share more.
    if (novelty_steering)
      explorer_.add_archive(kArchiveShare + (sweeps() ? kRolloutEndsShare : 0), round,
                            destinations);
    if (rollout_steering && !sweeps())
      explorer_.add_rollout_ends(kRolloutEndsShare, round, destinations);
    if (!model_route || advice_.route.empty() ||
        advice_.edges[advice_.route[0].value].evidence * as_double(budget) < kLeastRouteEvidence)
      return steer(tree_, destinations);
    for (Destination& each : destinations) each.share *= 1 - kRouteShare;
    return steer(tree_, destinations, advice_.route, kRouteShare);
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
    const Schedule now = schedule();
    const u32 cohort = evaluating_ || tree_.is_scripted() ? kernels::kMaxCohort
                       : sweeps()                         ? 1
                                                          : cohort_near(now.cohort(length));
    const PlayedRound played =
        play_round(systems_, tree_, {result_.episodes, length, cohort},
                   [&](u64 done) { return settings_.goes_on({done, p_value(), evaluating_}); });
    result_.episodes += played.episodes;
    result_.interrupted = played.interrupted || advice_.interrupted;
    limit_rounds(played.episodes, played.counts.novel.size());
    const std::vector<EdgeId> touched = touched_edges(tree_, played.counts, workers_);
    // After the verdict, only the bets at single edges go on.
    const std::size_t pooled = now.thorough ? touched.size() : kQuickPooledEdges;
    settle({tree_, played.counts, touched, different() ? 0 : pooled});
    result_.process_steps += tree_.absorb(played.counts, touched, workers_);
  }

  void settle(const PlayedCounts& round) {
    evidence_lacking_ -= gross_evidence_in(round, evidence_lacking_);
    if (bets_.empty() || portfolio_.p_value() == stats::kSmallestPValue) return;
    std::vector<double> log_wealths(bets_.size());
    for (std::size_t i = 0; i < bets_.size(); ++i) log_wealths[i] = bets_[i]->settle(round);
    portfolio_.settle(log_wealths);
  }

  void conclude() {
    result_.p_value = p_value();
    portfolio_.list(result_.details.bets);
    result_.search = describe_search(tree_, settings_.alpha);
    result_.search.memory_limited = result_.search.memory_limited || held_back_by_memory_;
    if (result_.search.memory_limited) {
      result_.notes.emplace_back(
          "The tree stopped growing at its memory limit. A larger `max_memory` looks further.");
    }
    std::optional<Finding> finding;
    if (different()) {
      learner_.summaries().update(tree_, workers_);
      finding = find_witness(tree_, systems_, learner_.summaries(), *bets_[portfolio_.richest()],
                             workers_);
    }
    if (!finding) finding = finding_at(learner_.best_edge(kRoot), tree_, systems_);
    fill_details(tree_, *finding, result_.details);
    if (!different()) {
      // Only the verdict's test may call the systems different.
      if (result_.estimate) result_.estimate->low = 0;
      if (advice_.has_witness) {
        result_.shortfall =
            "The models themselves differ, but by too little for these `episodes` to show. "
            "'tracegap diff' measures it.";
      } else if (evidence_lacking_ > 0 && advice_.agreement == Agreement::kUnknown) {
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
  const SharedRun& sharing_;
  const TreeSettings& settings_;
  const kernels::Workers& workers_;
  Tree tree_;
  ModelAdvice advice_;
  Comparison result_;
  Learner learner_{tree_, settings_.gamma, advice_.edges};
  Explorer explorer_{systems_, tree_, settings_.seed, result_};
  std::vector<std::unique_ptr<BetFamily>> bets_;
  stats::Portfolio portfolio_;
  stats::Ledger alpha_ = sharing_.alpha.value_or(stats::Ledger(settings_.alpha));
  /// What a gross difference would still have had to win, to be found.
  double evidence_lacking_ = alpha_.log_goal() + kCostOfHedging;
  u64 longest_round_ = Schedule::kFirstRound;
  bool evaluating_ = false;
  bool held_back_by_memory_ = false;
};

}  // namespace

Comparison run_estimator(SystemPair& systems, const TreeSettings& settings,
                         const kernels::Workers& workers, Script* script, const SharedRun& sharing,
                         const Predictors* models) {
  return Estimator(systems, settings, workers, script, sharing, models).run();
}

}  // namespace tracegap::histories
