#include "host/estimate/action_votes.hpp"

namespace tracegap::estimate {

void ActionVotes::reset(const TreeShape& tree) {
  actions_ = tree.spec().actions;
  while (situation_.size() < tree.node_count()) {
    const auto [action, observation] = tree.last_step(NodeId(static_cast<u32>(situation_.size())));
    const u64 last_step = u64{action} << 32 | observation;
    const auto next_free = static_cast<u32>(situations_.size() + 1);
    situation_.push_back(situations_.try_emplace(last_step, next_free).first->second);
  }
  votes_.assign((situations_.size() + 1) * actions_, 0);
}

}  // namespace tracegap::estimate
