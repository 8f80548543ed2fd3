#include "host/api/devices/trials.hpp"

#include <array>
#include <cmath>
#include "host/api/devices/parity.hpp"
#include "host/api/devices/random_dynamics.hpp"
#include "host/belief/search/search.hpp"
#include "host/methods/sources/model_pair.hpp"
#include "host/systems/model/sampling_table.hpp"
#include "kernels/cpu/plain_backend.hpp"

namespace tracegap {
namespace {

struct Trial {
  const char* name;
  RandomShape shape;
  u32 rounds;
  u64 round_episodes;
  u64 first_episode;
};

constexpr std::array<Trial, 6> kTrials = {{
    {"a tiny system", {2, 3, 2, 2, 2}, 6, 4001, 0},
    {"a dense system", {40, 5, 21, 30, 16}, 4, 13001, 7},
    {"a deterministic system, 20 steps deep", {9, 1, 3, 1, 1}, 20, 301, 0},
    {"a system with one choice too many for a vector", {6, 17, 4, 2, 2}, 4, 2001, 0},
    {"a system with many observations", {30, 2, 5000, 3, 3}, 10, 2001, 0},
    {"episodes past 2^32", {5, 2, 3, 2, 2}, 10, 1001, (u64{1} << 32) - 6500},
}};

std::optional<std::string> failure_in(const Trial& trial, const BackendMaker& make) {
  constexpr u64 kSeed = 0x0123456789abcdef;
  constexpr u64 kTreeBytes = u64{32} << 20;
  // One system in both forms: the trees go deep, and each trial covers both kinds of step.
  const Dynamics dynamics = random_dynamics(trial.shape, trial.round_episodes);
  const SamplingTable joint(dynamics, SamplingTable::Form::kJoint);
  const SamplingTable factored(dynamics, SamplingTable::Form::kFactored);
  const kernels::Systems systems{{joint.view(), factored.view()}, kSeed};
  const TreeSpec spec{trial.shape.actions, trial.shape.observations, trial.rounds, kTreeBytes};
  const auto passes = [&](const kernels::EpisodeKind& kind) {
    return matches_plain_episode(*make(systems, kind), systems, kind,
                                 {spec, trial.rounds, trial.round_episodes, trial.first_episode});
  };
  if (!passes(kernels::ConditionedEpisode{})) return trial.name;
  if (!passes(kernels::PaperEpisode{trial.shape.observations}))
    return trial.name + std::string(", by the paper's method");
  return std::nullopt;
}

struct CrowdTrial {
  const char* name;
  RandomShape shape;
  u32 rounds;
  u64 round_episodes;
  u64 first_episode;
  CrowdRules rules;
};

constexpr CrowdRules kAlwaysDeal{.trifling_cost = 1e9};
constexpr CrowdRules kDealTheBusiest{.trifling_cost = 0, .process_cost = 0.5};

constexpr std::array<CrowdTrial, 5> kCrowdTrials = {{
    {"crowds of millions", {4, 2, 3, 2, 3}, 5, u64{1} << 22, 0, kAlwaysDeal},
    {"crowds in a dense system", {40, 3, 21, 8, 16}, 3, 3001, 7, kAlwaysDeal},
    {"crowds with many observations", {30, 2, 500, 6, 20}, 2, 4001, 0, kAlwaysDeal},
    {"crowds that thin out", {12, 3, 4, 3, 2}, 6, 2001, 0, kDealTheBusiest},
    {"crowds past 2^32", {12, 2, 3, 3, 2}, 6, 2001, (u64{1} << 32) - 8010, kDealTheBusiest},
}};

}  // namespace

std::optional<std::string> first_failed_trial(const BackendMaker& make) {
  for (const Trial& trial : kTrials) {
    if (auto failure = failure_in(trial, make)) return failure;
  }
  return std::nullopt;
}

bool passes_first_trial(const BackendMaker& make) {
  return !failure_in(kTrials.front(), make);
}

std::optional<std::string> first_failed_crowd_trial(const BackendMaker& make,
                                                    const kernels::DealerTarget& target,
                                                    const kernels::Workers& workers) {
  constexpr u64 kSeed = 0xfedcba9876543210;
  constexpr u64 kBytes = u64{32} << 20;
  const kernels::Workers one_thread(1);
  for (const CrowdTrial& trial : kCrowdTrials) {
    AlignedPair models;
    models.actions.resize(trial.shape.actions);
    models.observations.resize(trial.shape.observations);
    models.systems.fill(random_dynamics(trial.shape, trial.round_episodes));
    ModelPair reference(models, kSeed, one_thread);
    reference.use(kernels::make_plain_backend(reference.systems(), {}));
    reference.deal_crowds({kBytes, kernels::dealer_targets().back(), trial.rules});
    ModelPair candidate(models, kSeed, workers);
    candidate.use(make(candidate.systems(), {}));
    candidate.deal_crowds({kBytes, target, trial.rules});
    if (!counts_match(candidate, reference,
                      {reference.tree_spec(trial.rounds, kBytes), trial.rounds,
                       trial.round_episodes, trial.first_episode})) {
      return trial.name;
    }
  }
  return std::nullopt;
}

bool passes_belief_trial(kernels::Gpu& gpu) {
  // Beliefs wider than a warp. Both devices end with the whole tree, whatever its order.
  constexpr RandomShape kShape{
      .states = 40, .actions = 2, .observations = 3, .successors = 4, .emitted = 2};
  constexpr u32 kSteps = 3;
  constexpr u64 kBytes = 4 << 20;
  constexpr double kRounding = 1e-12;
  AlignedPair pair;
  pair.actions.resize(kShape.actions);
  pair.observations.resize(kShape.observations);
  pair.systems = {random_dynamics(kShape, 1), random_dynamics(kShape, 2)};
  const kernels::Workers workers(1);
  const Predictors systems = Predictors(pair).tabulated(kBytes, workers);
  const belief::Subject subject{
      &systems, belief::scorer_for(pair, belief::Objective::kDivergence, 1), kSteps};
  const auto value_on = [&](kernels::Gpu* device) {
    belief::BeliefSearch search({&subject, 1}, kBytes, std::nullopt, workers);
    if (device != nullptr) search.move_to(*device, kBytes);
    while (search.can_go_on(0)) search.run_pass([] { return true; });
    return search.lower(0);
  };
  return std::abs(value_on(&gpu) / value_on(nullptr) - 1) < kRounding;
}

}  // namespace tracegap
