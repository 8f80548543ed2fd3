// The subset construction, for machines where only what can happen matters.
#pragma once

#include <optional>
#include <vector>

#include "host/tools/duality/analysis.hpp"

namespace tracegap::duality {

/// An acceptor is determinised over its inputs, and accepts where any of a node's states does. Any
/// other machine is determinised over pairs of an input and an output.
class SubsetMachine {
 public:
  struct Node {
    std::vector<u32> states;
    u32 output;  ///< Or `kNone`.
    u32 parent;  ///< Or `kNone`.
    IndexedStep arrival;
    u32 depth;
    bool is_whole = true;  ///< Whether it has all its edges.
  };

  /// The seeds become the first nodes. Each must be sorted, and have one output unless the machine
  /// is an acceptor.
  SubsetMachine(const Analysis& analysis, const std::vector<std::vector<u32>>& seeds, u32 depth);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  /// Each `emission` is an observation. An acceptor's are all 0.
  [[nodiscard]] std::span<const Transition> edges(u32 node, u32 action) const {
    return graph_.from(node, action);
  }
  [[nodiscard]] IndexedStep step_of(u32 action, const Transition& edge) const {
    return {action, is_acceptor_ ? kNone : edge.emission};
  }
  [[nodiscard]] Machine::End end() const { return end_; }

  /// By node, numbered in order of their first nodes. A node that is not whole stays apart.
  [[nodiscard]] std::vector<u32> classes() const;
  /// A shortest experiment that can succeed from just one of two nodes of a closed machine.
  [[nodiscard]] std::optional<Steps> separate(u32 first, u32 second) const;

 private:
  const Analysis& analysis_;
  bool is_acceptor_;
  std::vector<Node> nodes_;
  /// Every edge has the weight 1.
  Dynamics graph_;
  Machine::End end_ = Machine::End::kClosed;
};

}  // namespace tracegap::duality
