#include "host/estimate/scouts.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/random.hpp"

namespace tracegap::estimate {
namespace {

/// Of each system's 32 processes, this many must stay together for a scout to go on.
constexpr u32 kLeastTogether = 8;
constexpr double kDestinationsShare = 0.2;
constexpr u64 kMostDestinations = 16;

u32 together(const kernels::NovelCount& entry) {
  return std::min(entry.count[0], entry.count[1]);
}

}  // namespace

/// Scouts begin with each action in turn. The first lap keeps to that action, the second acts at
/// random, and the third changes its action now and then; later laps alternate between those two.
u32 Scouts::action(u32 actions, u32 step, u32 previous) const {
  const u64 lap = sent_ / actions;
  if (step == 0 || lap == 0) return static_cast<u32>(sent_ % actions);
  const kernels::Block random = kernels::random_block(seed_, sent_, kernels::Purpose::kScout, step);
  const bool changes = lap % 2 == 1 || random.word[0] % 8 == 0;
  return changes ? random.word[1] % actions : previous;
}

u64 Scouts::send(SystemPair& systems, u64 first_episode, Tree& tree) {
  std::vector<u32> planned(systems.party_steps(tree));
  const u32 first_choice = tree.shape().reset_step ? 1 : 0;
  for (u32 step = first_choice, chosen = 0; step < planned.size(); ++step) {
    planned[step] = chosen = action(tree.shape().actions, step - first_choice, chosen);
  }
  const std::unique_ptr<Party> party = systems.start_party(first_episode, kEpisodes, planned);
  std::vector<u32> followed(std::size_t{4} * kEpisodes);
  std::iota(followed.begin(), followed.end(), 0);
  std::vector<kernels::NovelCount> counts;
  u64 steps = 0;
  u32 edge = 0;
  for (u32 node = kRoot, step = 0; step < planned.size() && (step == 0 || node != kNoChild);
       ++step) {
    edge = tree.edge(node, tree.forced_action(node).value_or(planned[step]));
    const std::span<const u32> seen = party->step(tree.action_of(edge), followed);
    if (seen.empty()) break;
    std::ranges::sort(followed, {}, [&](u32 process) { return seen[process]; });
    counts.clear();
    for (const u32 process : followed) {
      if (counts.empty() || counts.back().observation != seen[process]) {
        counts.push_back({edge, seen[process], {}});
      }
      ++counts.back().count[process / (2 * kEpisodes)];
    }
    steps += tree.add(counts);

    const kernels::NovelCount commonest = *std::ranges::max_element(counts, {}, together);
    if (together(commonest) < kLeastTogether) break;
    std::erase_if(followed, [&](u32 process) { return seen[process] != commonest.observation; });
    node = tree.ensure_child(edge, commonest.observation);
  }
  last_edges_.push_back(edge);
  ++sent_;
  return steps;
}

std::vector<Destination> Scouts::next_destinations(const Tree& tree, u64 episodes_so_far,
                                                   u64 round_episodes) {
  const auto affordable =
      static_cast<u64>(kDestinationsShare * static_cast<double>(round_episodes)) / kEpisodes;
  const u64 wanted = std::min(affordable, kMostDestinations);
  std::vector<Destination> destinations;
  for (std::size_t tried = 0; tried < last_edges_.size() && destinations.size() < wanted; ++tried) {
    const u32 edge = last_edges_[turn_++ % last_edges_.size()];
    if (tree.visits(edge)[0] < episodes_so_far / 64) {
      destinations.push_back({edge, kDestinationsShare / static_cast<double>(wanted)});
    }
  }
  return destinations;
}

}  // namespace tracegap::estimate
