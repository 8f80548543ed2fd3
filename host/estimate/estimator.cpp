#include "host/estimate/estimator.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "host/estimate/evaluation.hpp"
#include "host/estimate/evidence.hpp"
#include "host/estimate/findings.hpp"
#include "host/estimate/gaps.hpp"
#include "host/estimate/growth.hpp"
#include "host/estimate/learner.hpp"
#include "host/estimate/scouts.hpp"
#include "host/estimate/steering.hpp"

namespace tracegap::estimate {
namespace {

constexpr u64 kFirstRound = 64;
constexpr u64 kEpisodesPerScout = 4096;
constexpr u64 kMostScoutsPerRound = 16;
constexpr double kSuspectShare = 0.3;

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
        tree_(systems.shape(options.horizon, tree_bytes(options)), script),
        learner_(options.gamma),
        scouts_(options.seed) {}

  Comparison run() && {
    // Under a given policy, only the tree's shape is left to learn.
    const u64 held_out = std::max<u64>(options_.episodes / 4 * (tree_.is_scripted() ? 2 : 1), 1);
    learn(options_.episodes - held_out);
    const Evaluation evaluation(tree_, learner_);
    // After an early stop, the evaluation is still a quarter of the run.
    const bool stopped_early = result_.episodes < options_.episodes - held_out;
    const u64 end = stopped_early ? result_.episodes + result_.episodes / 3 + 1 : options_.episodes;
    evaluating_ = true;
    while (result_.episodes < end && !result_.interrupted) play_round(end - result_.episodes);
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
      // Rounds grow with the run, but stay short enough for late finds to be followed up.
      const u64 round =
          std::max<u64>(kFirstRound, std::min<u64>(result_.episodes / 4, budget / 20));
      if (!different()) steer_towards_evidence(round);
      play_round(std::min(round, budget - result_.episodes));
      const bool stopping = result_.interrupted || (options_.early_stop && different());
      if (!stopping) send_scouts(round, budget);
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
        scouts_.next_destinations(tree_, result_.episodes, round);
    const std::vector<Gap> gaps = find_gaps(tree_, notable_surprise(tree_), workers_,
                                            [&](u32 node) { return learner_.is_fresh(node); });
    if (!gaps.empty()) destinations.push_back({gaps.front().edge, kSuspectShare});
    steer(tree_, destinations);
  }

  void send_scouts(u64 round, u64 budget) {
    if (systems_.party_steps(tree_) == 0) return;
    const u64 wanted = std::min(1 + round / kEpisodesPerScout, kMostScoutsPerRound);
    for (u64 sent = 0; sent < wanted && result_.episodes + Scouts::kEpisodes <= budget; ++sent) {
      result_.process_steps += scouts_.send(systems_, result_.episodes, tree_);
      result_.episodes += Scouts::kEpisodes;
    }
  }

  /// As large as still leaves a round many different testers. While no difference is known, it pays
  /// to try more sequences of actions, each less often.
  [[nodiscard]] u32 cohort_size(u64 round_episodes) const {
    if (evaluating_ || tree_.is_scripted()) return kernels::kMaxCohort;
    u64 size = round_episodes / std::max<u64>(256, u64{16} * tree_.shape().actions);
    if (!different()) size = std::min(size, least_visits(result_.episodes));
    return static_cast<u32>(std::bit_floor(std::clamp<u64>(size, 4, kernels::kMaxCohort)));
  }

  /// Observations that have no slot are listed, and that list must fit in memory too.
  void limit_rounds(u64 episodes, std::size_t listed) {
    const double room = as_double(options_.max_memory / 16 / sizeof(kernels::NovelCount));
    const double fitting = as_double(episodes) * room / as_double(listed + 1);
    longest_round_ = static_cast<u64>(
        std::clamp(fitting, as_double(kFirstRound), as_double(kernels::kMaxRoundEpisodes)));
  }

  /// Plays as many of `episodes` as fit a round. One that is interrupted still counts as far as it
  /// got.
  void play_round(u64 episodes) {
    kernels::Backend& backend = systems_.backend_for(tree_);
    const u64 first = result_.episodes;
    const u64 end = first + std::min(episodes, longest_round_);
    const u64 launch = std::max<u64>(backend.steps_per_launch() / tree_.levels().size(), 1);
    backend.freeze(tree_.view(cohort_size(end - first)));
    while (result_.episodes < end && !result_.interrupted) {
      const u64 count = std::min(launch, end - result_.episodes);
      backend.run(result_.episodes, count);
      result_.episodes += count;
      result_.interrupted =
          options_.on_progress &&
          !options_.on_progress({result_.episodes, evidence_.p_value(), evaluating_});
    }
    const kernels::Counts& counts = backend.collect();
    limit_rounds(result_.episodes - first, counts.novel.size());
    evidence_.settle(tree_, counts, workers_);
    result_.process_steps += tree_.absorb(counts, workers_);
  }

  void conclude() {
    result_.p_value = evidence_.p_value();
    result_.search = describe_search(tree_, options_.alpha);
    if (result_.search.memory_limited) {
      result_.notes.emplace_back(
          "The tree stopped growing at its memory limit. A larger `max_memory` looks further.");
    }
    const auto spot =
        different() ? find_witness(tree_, systems_, options_.gamma, workers_) : std::nullopt;
    describe_tree(tree_, systems_,
                  spot ? spot->edge : static_cast<u32>(result_.policy.nodes[0].action),
                  result_.details);
    if (!different()) {
      // Only the verdict's test may call the systems different.
      if (result_.estimate) result_.estimate->low = 0;
      return;
    }
    result_.verdict = Verdict::kDifferent;
    if (spot) result_.witness = witness_at(*spot, tree_, systems_);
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
  Evidence evidence_;
  Scouts scouts_;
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
