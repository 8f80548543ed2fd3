#include "host/systems/live/episode_batch.hpp"

#include <algorithm>

namespace tracegap::live {

void EpisodeBatch::step_with_copies(std::span<const u32> actions) {
  constexpr u32 kIdle = Simulator::kIdle;
  std::vector<u32> own(actions.size());
  const auto wanting = [&](u32 copies) {
    std::ranges::transform(actions, own.begin(), [&](u32 action) {
      return action != kIdle && action % moments_ >= copies ? action / moments_ : kIdle;
    });
    return std::ranges::count(own, kIdle) < std::ssize(own);
  };
  for (std::vector<u32>& seen : copies_) seen.clear();
  for (u32 copies = 1; wanting(copies); ++copies) {
    simulator_->step_copies(own, shown_);
    for (u32 i = 0; i < own.size(); ++i) {
      if (own[i] == kIdle) continue;
      TimeStep step = latest(i);
      step.copies = {};
      copies_[i].push_back(encode_(step));
    }
  }
  wanting(0);
  simulator_->step(own, shown_);
}

}  // namespace tracegap::live
