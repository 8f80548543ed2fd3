#include "host/estimate/estimator.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "host/estimate/betting.hpp"
#include "host/estimate/evaluation.hpp"
#include "host/estimate/findings.hpp"
#include "host/estimate/gaps.hpp"
#include "host/estimate/growth.hpp"
#include "host/estimate/learner.hpp"
#include "host/estimate/rollouts.hpp"
#include "host/estimate/steering.hpp"

namespace tracegap::estimate {
namespace {

/// Small, so that a gross difference is found at once.
constexpr u64 kFirstRound = 64;
/// A round is the episodes so far over this, so that the policy keeps up with the counts.
constexpr u64 kSpentPerRoundEpisode = 4;
/// But no round passes the budget over this, so that late finds are still followed up.
constexpr u64 kLeastFullRounds = 20;
/// Rollouts run on one host thread, so they get a small share of a round, and a fixed most.
constexpr u64 kEpisodesPerRollout = 4096;
constexpr u64 kMostRolloutsPerRound = 16;
/// The share of a round that is steered to the most surprising gap, to confirm or clear it quickly.
constexpr double kSuspectShare = 0.3;
/// A round has at least so many testers, in all and for each action, to cover the policy.
constexpr u64 kLeastTesters = 256;
constexpr u64 kLeastTestersPerAction = 16;
/// Smaller cohorts leave vector lanes empty.
constexpr u64 kLeastCohort = 4;
/// The list of novel counts gets the memory over this, since it is copied as it is merged.
constexpr u64 kMemoryPerNovelByte = 16;

/// The other half of the memory is for a round's lists, the threads' buffers, the models and the
/// program.
u64 tree_bytes(const CompareOptions& options) {
  return options.max_memory / 2;
}

class Estimator {
 public:
  Estimator(SystemPair& systems, const CompareOptions& options, const kernels::Workers& workers,
            Script* script)
      : systems_(systems),
        options_(options),
        workers_(workers),
        tree_(systems.tree_spec(options.horizon, tree_bytes(options)), script),
        learner_(options.gamma),
        betting_(options.gamma, workers),
        evidence_({{&betting_, 1}}),
        rollouts_(options.seed) {}

  Comparison run() && {
    // Under a given policy, only the tree's shape is left to learn.
    const u64 held_out = std::max<u64>(options_.episodes / 4 * (tree_.is_scripted() ? 2 : 1), 1);
    learn(options_.episodes - held_out);
    const Evaluation evaluation(tree_, learner_);
    // After an early stop, the evaluation is still a quarter of the run.
    const bool stopped_early = result_.episodes < options_.episodes - held_out;
    const u64 end = stopped_early ? result_.episodes + result_.episodes / 3 + 1 : options_.episodes;
    evaluating_ = true;
    while (result_.episodes < end && !result_.interrupted) play(end - result_.episodes);
    if (result_.episodes == end) {
      result_.estimate = evaluation.estimate(tree_, options_.gamma, options_.alpha);
    }
    const Alphabet& alphabet = systems_.alphabet();
    result_.policy = {alphabet.actions, alphabet.observations, evaluation.policy(),
                      options_.horizon, options_.gamma,        alphabet.reset_step};
    result_.details.policy_visits = evaluation.visits(tree_);
    conclude();
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool different() const { return evidence_.p_value() <= options_.alpha; }

  void learn(u64 budget) {
    while (result_.episodes < budget) {
      const u64 round = std::max<u64>(
          kFirstRound,
          std::min<u64>(result_.episodes / kSpentPerRoundEpisode, budget / kLeastFullRounds));
      if (!different()) steer_towards_evidence(round);
      play(std::min(round, budget - result_.episodes));
      const bool stopping = result_.interrupted || (options_.early_stop && different());
      if (!stopping) run_rollouts(round, budget);
      learner_.update(tree_, result_.episodes, stopping ? result_.episodes : budget, workers_);
      result_.details.curve.push_back(
          {result_.episodes, learner_.root_value(), std::sqrt(learner_.root_variance())});
      if (stopping || result_.episodes == budget) return;
      const bool selective = different() && !tree_.is_scripted();
      grow(tree_, learner_,
           growth_rule(result_.episodes, budget, selective, learner_.root_value(), options_.gamma),
           workers_);
    }
  }

  /// The learner seeks value, and a deep or rare difference has little. The verdict needs it all
  /// the same.
  void steer_towards_evidence(u64 round) {
    std::vector<Destination> destinations =
        rollouts_.next_destinations(tree_, result_.episodes, round);
    const std::vector<Gap> gaps = find_gaps(tree_, notable_surprise(tree_), workers_,
                                            [&](NodeId node) { return learner_.is_fresh(node); });
    if (!gaps.empty()) destinations.push_back({gaps.front().edge, kSuspectShare});
    steer(tree_, destinations);
  }

  void run_rollouts(u64 round, u64 budget) {
    if (systems_.lockstep_steps(tree_) == 0) return;
    const u64 wanted = std::min(1 + round / kEpisodesPerRollout, kMostRolloutsPerRound);
    for (u64 done = 0; done < wanted && result_.episodes + Rollouts::kEpisodes <= budget; ++done) {
      result_.process_steps += rollouts_.run(systems_, result_.episodes, tree_);
      result_.episodes += Rollouts::kEpisodes;
    }
  }

  /// As large as still leaves a round many different testers. While no difference is known, it pays
  /// to try more sequences of actions, each less often.
  [[nodiscard]] u32 cohort_size(u64 round_episodes) const {
    if (evaluating_ || tree_.is_scripted()) return kernels::kMaxCohort;
    u64 size = round_episodes /
               std::max<u64>(kLeastTesters, kLeastTestersPerAction * tree_.spec().actions);
    if (!different()) size = std::min(size, least_visits(result_.episodes));
    return static_cast<u32>(
        std::bit_floor(std::clamp<u64>(size, kLeastCohort, kernels::kMaxCohort)));
  }

  /// Observations that have no slot are listed, and that list must fit in memory too.
  void limit_rounds(u64 episodes, std::size_t listed) {
    const double room =
        as_double(options_.max_memory / kMemoryPerNovelByte / sizeof(kernels::NovelCount));
    const double fitting = as_double(episodes) * room / as_double(listed + 1);
    longest_round_ = static_cast<u64>(
        std::clamp(fitting, as_double(kFirstRound), as_double(kernels::kMaxRoundEpisodes)));
  }

  /// Plays as many of `episodes` as fit a round.
  void play(u64 episodes) {
    const u64 length = std::min(episodes, longest_round_);
    const PlayedRound played =
        play_round(systems_, tree_, {result_.episodes, length, cohort_size(length)}, [&](u64 done) {
          return !options_.on_progress ||
                 options_.on_progress({done, evidence_.p_value(), evaluating_});
        });
    result_.episodes += played.episodes;
    result_.interrupted = played.interrupted;
    limit_rounds(played.episodes, played.counts.novel.size());
    evidence_.update({tree_, played.counts});
    result_.process_steps += tree_.absorb(played.counts, workers_);
  }

  void conclude() {
    result_.p_value = evidence_.p_value();
    result_.search = describe_search(tree_, options_.alpha);
    if (result_.search.memory_limited) {
      result_.notes.emplace_back(
          "The tree stopped growing at its memory limit. A larger `max_memory` looks further.");
    }
    std::optional<Finding> finding;
    if (different()) finding = evidence_.strongest().finding(tree_, systems_);
    if (!finding) {
      const auto first_action = static_cast<u32>(result_.policy.nodes[0].action);
      finding = finding_at(tree_.edge(kRoot, first_action), tree_, systems_);
    }
    fill_details(tree_, *finding, result_.details);
    if (!different()) {
      // Only the verdict's test may call the systems different.
      if (result_.estimate) result_.estimate->low = 0;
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
  const CompareOptions& options_;
  const kernels::Workers& workers_;
  Tree tree_;
  Learner learner_;
  BettingTest betting_;
  Evidence evidence_;
  Rollouts rollouts_;
  Comparison result_;
  u64 longest_round_ = kFirstRound;
  bool evaluating_ = false;
};

}  // namespace

Comparison run_estimator(SystemPair& systems, const CompareOptions& options,
                         const kernels::Workers& workers, Script* script) {
  return Estimator(systems, options, workers, script).run();
}

}  // namespace tracegap::estimate
