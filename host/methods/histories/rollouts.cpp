#include "host/methods/histories/rollouts.hpp"

#include <algorithm>

#include "host/methods/histories/lockstep_walk.hpp"
#include "kernels/random.hpp"

namespace tracegap::histories {
namespace {

/// Of each system's 32 processes, this many must stay together for a rollout to go on.
constexpr u32 kLeastTogether = 8;
/// Of a round, the share that is steered to the ends of rollouts, and how many ends divide it. More
/// would starve the rest of the search.
constexpr double kDestinationsShare = 0.2;
constexpr u64 kMostDestinations = 16;
/// An end that one episode in this many reaches needs no steering.
constexpr u64 kEpisodesPerCommonVisit = 64;
/// The mean run of one action, where it changes now and then: long enough to cross a small grid.
constexpr u32 kMeanRun = 8;

u32 together(const kernels::NovelCount& entry) {
  return std::min(entry.count[0], entry.count[1]);
}

}  // namespace

/// Rollouts begin with each action in turn. The first lap keeps to that action, the second acts at
/// random, and the third changes its action now and then; later laps alternate between those two.
u32 Rollouts::action(u32 actions, u32 step, u32 previous) const {
  const u64 lap = done_ / actions;
  if (step == 0 || lap == 0) return static_cast<u32>(done_ % actions);
  const kernels::Block random =
      kernels::random_block(seed_, done_, kernels::Purpose::kRollout, step);
  const bool changes = lap % 2 == 1 || random.word[0] % kMeanRun == 0;
  return changes ? random.word[1] % actions : previous;
}

u64 Rollouts::run(SystemPair& systems, u64 first_episode, Tree& tree,
                  const kernels::Workers& workers) {
  std::vector<u32> planned(systems.lockstep_steps(tree));
  const u32 first_choice = tree.spec().reset_step ? 1 : 0;
  for (u32 step = first_choice, chosen = 0; step < planned.size(); ++step) {
    planned[step] = chosen = action(tree.spec().actions, step - first_choice, chosen);
  }
  LockstepWalk walk(systems, first_episode, kEpisodes, planned, tree, workers);
  EdgeId edge;
  NodeId node = kRoot;
  for (u32 step = 0; step < planned.size() && (step == 0 || node != kNoChild); ++step) {
    edge = tree.edge(node, tree.forced_action(node).value_or(planned[step]));
    const std::span<const kernels::NovelCount> counts = walk.step(edge);
    if (counts.empty()) break;
    const kernels::NovelCount commonest = *std::ranges::max_element(counts, {}, together);
    if (together(commonest) < kLeastTogether) break;
    walk.follow(commonest.observation);
    node = tree.ensure_child({edge, commonest.observation}, workers);
  }
  last_edges_.push_back(edge);
  ++done_;
  return walk.steps();
}

std::vector<Destination> Rollouts::next_destinations(const CountedTree& tree, u64 episodes_so_far,
                                                     u64 round_episodes) {
  const auto affordable =
      static_cast<u64>(kDestinationsShare * static_cast<double>(round_episodes)) / kEpisodes;
  const u64 wanted = std::min(affordable, kMostDestinations);
  std::vector<Destination> destinations;
  for (std::size_t tried = 0; tried < last_edges_.size() && destinations.size() < wanted; ++tried) {
    const EdgeId edge = last_edges_[turn_++ % last_edges_.size()];
    if (tree.visits(edge)[0] < episodes_so_far / kEpisodesPerCommonVisit) {
      destinations.push_back({edge, kDestinationsShare / static_cast<double>(wanted)});
    }
  }
  return destinations;
}

}  // namespace tracegap::histories
