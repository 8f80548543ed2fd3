#include "host/estimate/replies.hpp"

namespace tracegap::estimate {

void Replies::reset(const Tree& tree) {
  actions_ = tree.shape().actions;
  while (situation_.size() < tree.nodes()) {
    const Node& node = tree.node(static_cast<u32>(situation_.size()));
    const u64 last_step = u64{tree.action_of(node.parent_edge)} << 32 | node.observation;
    const auto next_free = static_cast<u32>(situations_.size() + 1);
    situation_.push_back(situations_.try_emplace(last_step, next_free).first->second);
  }
  votes_.assign((situations_.size() + 1) * actions_, 0);
}

}  // namespace tracegap::estimate
