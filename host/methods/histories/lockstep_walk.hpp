#pragma once

#include <span>
#include <vector>

#include "host/methods/tree/system_pair.hpp"
#include "host/methods/tree/tree.hpp"

namespace tracegap::histories {

/// A few episodes that go down one path of the tree together, and are counted as they go.
class LockstepWalk {
 public:
  /// The tree and the workers must outlive the walk.
  LockstepWalk(SystemPair& systems, u64 first_episode, u32 episodes, std::span<const u32> planned,
               Tree& tree, const kernels::Workers& workers);

  /// Returns the counts by observation, or nothing if a system has failed.
  std::span<const kernels::NovelCount> step(EdgeId edge);
  /// Goes on with the processes that have just seen this. Returns whether both systems have some.
  bool follow(u32 observation);

  [[nodiscard]] u64 steps() const { return steps_; }

 private:
  Tree& tree_;
  const kernels::Workers& workers_;
  std::unique_ptr<Lockstep> episodes_;
  u32 side_size_;
  std::vector<u32> followed_;
  std::span<const u32> seen_;
  std::vector<kernels::NovelCount> counts_;
  u64 steps_ = 0;
};

}  // namespace tracegap::histories
