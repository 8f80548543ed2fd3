#include "host/belief/bounds/state_blocks.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>

namespace tracegap {
namespace {

/// Calls `visit(side, next, observation)` for each way that a step from these states can end.
template <class Visit>
void for_each_ending(const PairedDynamics& models, std::span<const u32> states, u32 action,
                     WorkBudget& budget, Visit visit) {
  for (std::size_t side = 0; side < 2; ++side) {
    for (const u32 state : states) {
      const Dynamics& model = models.owner(side, state);
      for (const Transition& step : model.from(state, action)) {
        budget.spend(model.emissions[step.emission].size());
        for (const Weighted& seen : model.emissions[step.emission])
          visit(side, step.next, seen.index);
      }
    }
  }
}

}  // namespace

// From each block that has grown, it joins the states that one step can end in with an observation
// that both models allow.
StateBlocks state_blocks(const PairedDynamics& models, u32 deepest, WorkBudget& budget) {
  constexpr u64 kBytesPerItem = 48;
  constexpr u32 kNoState = ~u32{0};
  struct Showing {
    std::array<u64, 2> visits;  ///< The last in which each side could show the observation.
    u32 state;
  };
  WorkBudget::Claim memory(budget);
  memory.add((models.states() + models.observations) * kBytesPerItem);
  std::vector<Showing> showings(models.observations);
  boost::disjoint_sets_with_storage<> sets(models.states());
  std::vector<u32> first_depth(models.states(), kNoState);
  std::vector<bool> has_grown(models.states());
  std::vector<u32> reached;
  const auto list_blocks = [&](bool only_grown) {
    budget.spend(reached.size());
    std::vector<std::pair<u32, u32>> members;
    for (const u32 state : reached) {
      const std::size_t root = sets.find_set(state);
      if (!only_grown || has_grown[root]) members.emplace_back(root, state);
    }
    std::ranges::stable_sort(members, {}, &std::pair<u32, u32>::first);
    Rows<u32> blocks;
    for (std::size_t i = 0; i < members.size(); ++i) {
      blocks.push(members[i].second);
      has_grown[members[i].first] = false;
      if (i + 1 == members.size() || members[i + 1].first != members[i].first) blocks.end_row();
    }
    return blocks;
  };
  u64 visit = 0;
  u32 depth = 1;
  const auto note = [&](std::size_t side, u32, u32 observation) {
    showings[observation].visits[side] = visit;
    showings[observation].state = kNoState;
  };
  const auto join = [&](std::size_t, u32 next, u32 observation) {
    auto& [visits, first] = showings[observation];
    if (visits[0] != visits[1]) return;
    if (first == kNoState) first = next;
    const bool is_new = first_depth[next] == kNoState;
    if (!is_new && sets.find_set(first) == sets.find_set(next)) return;
    if (is_new) first_depth[reached.emplace_back(next)] = depth;
    sets.union_set(first, next);
    has_grown[sets.find_set(next)] = true;
  };
  Rows<u32> grown;
  for (const Dynamics* side : models.sides) {
    for (const Weighted& state : side->start) grown.push(state.index);
  }
  grown.end_row();
  for (; depth <= deepest && grown.size() > 0; ++depth, grown = list_blocks(true)) {
    for (std::size_t block = 0; block < grown.size(); ++block) {
      for (u32 action = 0; action < models.actions(); ++action) {
        ++visit;
        for_each_ending(models, grown[block], action, budget, note);
        for_each_ending(models, grown[block], action, budget, join);
      }
    }
  }
  return {std::move(first_depth), list_blocks(false)};
}

}  // namespace tracegap
