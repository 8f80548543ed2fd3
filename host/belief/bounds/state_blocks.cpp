#include "host/belief/bounds/state_blocks.hpp"

#include <algorithm>
#include <numeric>

namespace tracegap {
namespace {

constexpr u32 kNoState = ~u32{0};
constexpr u64 kBlockBytesOfAState = 48;

/// Grows the blocks a step at a time, as disjoint sets.
class BlockSearch {
 public:
  BlockSearch(const PairedDynamics& models, std::vector<u32>& first_depth, Budget& budget)
      : models_(models),
        budget_(budget),
        first_depth_(first_depth),
        parent_(models.states()),
        has_grown_(models.states()),
        showings_(models.observations) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }

  /// Joins the states that one step from these can end in, with an observation that both allow.
  void follow(std::span<const u32> states, u32 depth) {
    for (u32 action = 0; action < models_.actions(); ++action) {
      ++visit_;
      for_each_arrival(states, action, [&](std::size_t side, u32, Showing& showing) {
        showing.visits[side] = visit_;
        showing.state = kNoState;
      });
      for_each_arrival(states, action, [&](std::size_t, u32 next, Showing& showing) {
        if (showing.visits[0] != showing.visits[1]) return;
        if (first_depth_[next] == kNoState) {
          first_depth_[next] = depth;
          has_grown_[next] = true;
          reached_.push_back(next);
        }
        if (showing.state == kNoState) showing.state = next;
        join(showing.state, next);
      });
    }
  }

  /// All the blocks, or those that grew since the last call.
  Rows<u32> blocks(bool only_grown) {
    budget_.spend(reached_.size());
    std::vector<u32> states;
    for (const u32 state : reached_) {
      parent_[state] = root(state);
      if (!only_grown || has_grown_[parent_[state]]) states.push_back(state);
    }
    std::ranges::stable_sort(states, {}, [&](u32 state) { return parent_[state]; });
    Rows<u32> rows;
    for (std::size_t i = 0; i < states.size(); ++i) {
      rows.push(states[i]);
      has_grown_[states[i]] = false;
      if (i + 1 == states.size() || parent_[states[i + 1]] != parent_[states[i]]) rows.end_row();
    }
    return rows;
  }

 private:
  struct Showing {
    std::array<u64, 2> visits;  ///< The last in which each side could show it.
    u32 state;
  };

  template <class Visit>
  void for_each_arrival(std::span<const u32> states, u32 action, Visit visit) {
    for (std::size_t side = 0; side < 2; ++side) {
      for (const u32 state : states) {
        const Dynamics& model = models_.owner(side, state);
        for (const Transition& step : model.from(state, action)) {
          budget_.spend(model.emissions[step.emission].size());
          for (const Weighted& seen : model.emissions[step.emission])
            visit(side, step.next, showings_[seen.index]);
        }
      }
    }
  }

  u32 root(u32 state) {
    while (parent_[state] != state) state = parent_[state] = parent_[parent_[state]];
    return state;
  }

  void join(u32 kept, u32 other) {
    kept = root(kept);
    other = root(other);
    if (kept == other) return;
    parent_[other] = kept;
    has_grown_[kept] = true;
  }

  const PairedDynamics& models_;
  Budget& budget_;
  std::vector<u32>& first_depth_;
  std::vector<u32> parent_;
  std::vector<bool> has_grown_;
  std::vector<u32> reached_;
  std::vector<Showing> showings_;
  u64 visit_ = 0;
};

}  // namespace

StateBlocks::StateBlocks(const PairedDynamics& models, u32 deepest, Budget& budget)
    : memory_(budget) {
  memory_.add((models.states() + models.observations) * kBlockBytesOfAState);
  first_depth_.assign(models.states(), kNoState);
  BlockSearch search(models, first_depth_, budget);
  Rows<u32> grown;
  for (const Dynamics* side : models.sides) {
    for (const Weighted& state : side->start) grown.push(state.index);
  }
  grown.end_row();
  for (u32 depth = 1; depth <= deepest && grown.size() > 0; ++depth) {
    for (std::size_t block = 0; block < grown.size(); ++block) search.follow(grown[block], depth);
    grown = search.blocks(true);
  }
  blocks_ = search.blocks(false);
}

std::span<const u32> StateBlocks::states(std::size_t block, u32 depth) const {
  const std::span<const u32> all = blocks_[block];
  return {all.begin(), std::ranges::partition_point(
                           all, [&](u32 state) { return first_depth_[state] <= depth; })};
}

}  // namespace tracegap
