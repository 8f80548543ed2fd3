// The hidden states that one history can leave in doubt together.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "host/belief/proof/budget.hpp"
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
class StateBlocks {
 public:
  StateBlocks(const PairedDynamics& models, u32 deepest, Budget& budget);

  [[nodiscard]] std::size_t size() const { return blocks_.size(); }
  /// Those that a history of this length may reach.
  [[nodiscard]] std::span<const u32> states(std::size_t block, u32 depth) const;

 private:
  Budget::Claim memory_;
  std::vector<u32> first_depth_;
  Rows<u32> blocks_;  ///< Each in the order of `first_depth_`.
};

}  // namespace tracegap
