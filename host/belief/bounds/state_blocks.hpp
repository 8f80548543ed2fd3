// The hidden states that one history can leave possible together.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "host/belief/proof/work_budget.hpp"
#include "host/systems/model/dynamics.hpp"

namespace tracegap {

/// Two models over one set of states, paired by index. Where one lacks a state, the other's rows
/// stand in, which does no harm since no belief of its own holds that state.
struct PairedDynamics {
  std::array<const Dynamics*, 2> sides;
  std::size_t observations;

  [[nodiscard]] u32 states() const { return std::max(sides[0]->states, sides[1]->states); }
  [[nodiscard]] u32 actions() const { return sides[0]->actions; }
  [[nodiscard]] const Dynamics& owner(std::size_t side, u32 state) const {
    return *sides[state < sides[side]->states ? side : 1 - side];
  }
};

/// After any history of 1 to `deepest` steps that both models can show, their two beliefs lie
/// within one block. Where part of the state is visible, there is a block for each of its values.
struct StateBlocks {
  std::vector<u32> first_depth;  ///< By state.
  Rows<u32> blocks;              ///< Each in the order of `first_depth`.

  /// Those that a history of this length may reach.
  [[nodiscard]] std::span<const u32> states(std::size_t block, u32 depth) const {
    const auto is_reached = [&](u32 state) { return first_depth[state] <= depth; };
    return {blocks[block].begin(), std::ranges::partition_point(blocks[block], is_reached)};
  }
};

StateBlocks state_blocks(const PairedDynamics& models, u32 deepest, WorkBudget& budget);

}  // namespace tracegap
