#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "host/tree/tree.hpp"

namespace tracegap::estimate {

/// Which actions have proved best after each action and observation, anywhere in the tree. The same
/// situation recurs under many histories, so this guides the search where a node's own counts are
/// silent.
class ActionVotes {
 public:
  /// Forgets the votes, and makes room for the tree's new nodes.
  void reset(const TreeShape& tree);

  void vote(NodeId node, u32 action, double strength) {
    votes_[std::size_t{situation_[node]} * actions_ + action] += strength;
  }

  /// By action, for the situation that the node is in.
  [[nodiscard]] std::span<const double> votes(NodeId node) const {
    return std::span(votes_).subspan(std::size_t{situation_[node]} * actions_, actions_);
  }

 private:
  u32 actions_ = 0;
  ByNode<u32> situation_{0};  ///< By node. The root has one of its own.
  std::unordered_map<u64, u32> situations_;
  std::vector<double> votes_;
};

}  // namespace tracegap::estimate
