#pragma once

#include <vector>

#include "host/methods/histories/steering.hpp"
#include "host/methods/tree/system_pair.hpp"
#include "host/methods/tree/tree.hpp"

namespace tracegap::histories {

/// A round deepens the tree by one level. A rollout repeats one long sequence of actions in a few
/// episodes, and extends the tree for as long as many processes of both systems see the same.
class Rollouts {
 public:
  /// Enough that a step which half of them see can be followed.
  static constexpr u32 kEpisodes = 16;

  explicit Rollouts(u64 seed) : seed_(seed) {}

  /// Spends `kEpisodes` episodes, and returns the steps that it counted.
  u64 run(SystemPair& systems, u64 first_episode, Tree& tree, const kernels::Workers& workers);

  /// Takes in turn the ends of the rollouts' paths that ordinary episodes seldom reach.
  std::vector<Destination> next_destinations(const CountedTree& tree, u64 episodes_so_far,
                                             u64 round_episodes);

 private:
  [[nodiscard]] u32 action(u32 actions, u32 step, u32 previous) const;

  u64 seed_;
  u64 done_ = 0;
  std::vector<EdgeId> last_edges_;
  std::size_t turn_ = 0;
};

}  // namespace tracegap::histories
