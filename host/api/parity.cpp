#include "host/api/parity.hpp"

#include "host/estimate/growth.hpp"
#include "host/estimate/learner.hpp"
#include "host/paper/learner.hpp"
#include "kernels/cpu/plain_backend.hpp"

namespace tracegap {

bool matches_plain_episode(kernels::Backend& candidate, const kernels::Systems& systems,
                           const ParityTrial& trial) {
  constexpr double kGamma = 0.95;
  const kernels::Workers workers(1);
  const auto plain = kernels::make_plain_backend(systems);
  estimate::Tree tree(trial.shape);
  estimate::Learner learner(kGamma);
  paper::Learner paper_learner(kGamma, systems.dead);
  for (u32 round = 0; round < trial.rounds; ++round) {
    const u64 first = trial.first_episode + round * trial.round_episodes;
    const kernels::TreeView view = tree.view(kernels::kMaxCohort >> (round % 3 * 4));
    if (trial.prepare) {
      trial.prepare(tree, *plain);
      trial.prepare(tree, candidate);
    }
    plain->freeze(view);
    plain->run(first, trial.round_episodes);
    // The candidate gets the round in two uneven parts.
    const u64 part = trial.round_episodes / 3;
    candidate.freeze(view);
    candidate.run(first, part);
    candidate.run(first + part, trial.round_episodes - part);

    const kernels::Counts& expected = plain->collect();
    if (candidate.collect() != expected) return false;
    tree.absorb(expected, workers);
    if (systems.dead != 0) {
      paper_learner.update(tree, workers);
      paper_learner.grow(tree, workers);
      continue;
    }
    learner.update(tree, (round + 1) * trial.round_episodes, trial.rounds * trial.round_episodes,
                   workers);
    estimate::grow(tree, learner, {.gamma = kGamma, .least_visits = 2}, workers);
  }
  return true;
}

}  // namespace tracegap
