#include "host/methods/histories/action_votes.hpp"

namespace tracegap::histories {
namespace {

/// Leads are below 4 and nodes fewer than 2^24, so no total overflows.
constexpr double kStrengthPerLead = 0x1p36;

}  // namespace

void ActionVotes::fit(const TreeShape& tree) {
  actions_ = tree.spec().actions;
  for (const NodeId node : tree.nodes(static_cast<u32>(voters_.size()))) {
    const auto [action, observation] = tree.last_step(node);
    const auto next_free = static_cast<u32>(situations_.size() + 1);
    voters_.push_back(
        {situations_.try_emplace(u64{action} << 32 | observation, next_free).first->second});
  }
  totals_.resize((situations_.size() + 1) * actions_);
}

void ActionVotes::vote(NodeId node, u32 action, double lead) {
  Voter& voter = voters_[node];
  Strength* totals = &totals_[std::size_t{voter.situation} * actions_];
  totals[voter.action] -= voter.strength;
  voter.action = action;
  voter.strength = static_cast<Strength>(lead * kStrengthPerLead);
  totals[action] += voter.strength;
}

}  // namespace tracegap::histories
