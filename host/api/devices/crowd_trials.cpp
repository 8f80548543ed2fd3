#include "host/api/devices/crowd_trials.hpp"

#include <array>

#include "host/api/devices/parity.hpp"
#include "host/api/devices/random_dynamics.hpp"
#include "host/methods/sources/model_pair.hpp"
#include "kernels/cpu/plain_backend.hpp"

namespace tracegap {
namespace {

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

}  // namespace tracegap
