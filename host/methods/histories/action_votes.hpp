#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "host/methods/tree/tree_shape.hpp"

namespace tracegap::histories {

/// Which actions have proved best after each action and observation, anywhere in the tree. The same
/// situation recurs under many histories, so this guides the search where a node's own counts are
/// silent.
class ActionVotes {
 public:
  /// In fixed point, so that a vote can be taken back exactly.
  using Strength = std::int64_t;

  /// Makes room for the tree's new nodes.
  void fit(const TreeShape& tree);

  /// Replaces the node's vote. `lead` is a difference of values.
  void vote(NodeId node, u32 action, double lead);

  /// By action, for the situation that the node is in.
  [[nodiscard]] std::span<const Strength> votes(NodeId node) const {
    return std::span(totals_).subspan(std::size_t{voters_[node].situation} * actions_, actions_);
  }

 private:
  struct Voter {
    u32 situation = 0;
    u32 action = 0;
    Strength strength = 0;
  };

  u32 actions_ = 0;
  ByNode<Voter> voters_{Voter{}};  ///< The root has a situation of its own.
  std::unordered_map<u64, u32> situations_;
  std::vector<Strength> totals_;
};

}  // namespace tracegap::histories
