#include "host/methods/histories/lockstep_walk.hpp"

#include <algorithm>
#include <numeric>

namespace tracegap::histories {

LockstepWalk::LockstepWalk(SystemPair& systems, u64 first_episode, u32 episodes,
                           std::span<const u32> planned, Tree& tree,
                           const kernels::Workers& workers)
    : tree_(tree),
      workers_(workers),
      episodes_(systems.start_lockstep(first_episode, episodes, planned)),
      side_size_(2 * episodes),
      followed_(std::size_t{2} * side_size_) {
  std::iota(followed_.begin(), followed_.end(), 0);
}

std::span<const kernels::NovelCount> LockstepWalk::step(EdgeId edge) {
  seen_ = episodes_->step(tree_.action_of(edge), followed_);
  counts_.clear();
  if (seen_.empty()) return {};
  for (const u32 process : followed_) {
    auto count =
        std::ranges::lower_bound(counts_, seen_[process], {}, &kernels::NovelCount::observation);
    if (count == counts_.end() || count->observation != seen_[process])
      count = counts_.insert(count, {edge.value, seen_[process], {}});
    ++count->count[process < side_size_ ? 0 : 1];
  }
  steps_ += tree_.add(counts_, workers_);
  return counts_;
}

bool LockstepWalk::follow(u32 observation) {
  std::erase_if(followed_, [&](u32 process) { return seen_[process] != observation; });
  return !followed_.empty() && followed_.front() < side_size_ && followed_.back() >= side_size_;
}

}  // namespace tracegap::histories
