#include "host/api/devices/backend_trials.hpp"

#include <array>

#include "host/api/devices/parity.hpp"
#include "host/api/devices/random_dynamics.hpp"
#include "host/systems/model/sampling_table.hpp"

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

}  // namespace tracegap
