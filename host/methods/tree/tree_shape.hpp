// Which histories the tree holds, and where their observations are counted.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "host/systems/model/dynamics.hpp"
#include "kernels/counts.hpp"
#include "kernels/index.hpp"
#include "kernels/views.hpp"

namespace tracegap {

/// A history. A child's index is above its parent's.
using NodeId = kernels::Index<struct NodeTag>;
/// A node and an action.
using EdgeId = kernels::Index<struct EdgeTag>;
/// Where one observation of an edge is counted. It changes when the edge's row widens.
using SlotId = kernels::Index<struct SlotTag>;

template <class Item>
using ByNode = kernels::IndexedArray<NodeId, Item>;
template <class Id, class Item>
using PagedBy = kernels::IndexedArray<Id, Item, kernels::PagedArray<Item>>;

inline constexpr NodeId kRoot{0};
/// The root is nobody's child, so its index is free to mean "none".
inline constexpr NodeId kNoChild{0};

/// An edge and one of its observations.
struct BranchId {
  EdgeId edge;
  u32 observation;

  auto operator<=>(const BranchId&) const = default;
};

/// What a tree is for, and how far it may grow.
struct TreeSpec {
  u32 actions;
  u32 observations;
  u32 horizon;
  u64 max_bytes;
  /// For systems that keep tables by node.
  u64 extra_node_bytes = 0;
  u32 max_nodes = ~u32{0};
  /// Whether the root's step is the reset, where action 0 stands for no action.
  bool reset_step = false;
  /// Whether an observation ends the episode. Empty if none does.
  std::function<bool(u32 observation)> ends{};
};

class TreeShape;

/// A given policy, which leaves the tree no choice of actions.
class Script {
 public:
  Script() = default;
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;
  virtual ~Script() = default;

  virtual u32 first_action() = 0;
  virtual bool goes_on(const TreeShape& tree, NodeId node, u32 observation) = 0;
  /// Needs `goes_on`.
  virtual u32 next_action(const TreeShape& tree, NodeId node, u32 observation) = 0;
};

/// Read-only to all but `Tree`, which keeps the counts and the policy in step with it.
class TreeShape {
 public:
  struct Node {
    EdgeId parent_edge;
    u32 observation;  ///< The one that led here.
    u32 depth;        ///< The steps before this history.
    bool has_children = false;
  };

  [[nodiscard]] const TreeSpec& spec() const { return spec_; }

  [[nodiscard]] u32 node_count() const { return static_cast<u32>(nodes_.size()); }
  [[nodiscard]] u32 edge_count() const { return static_cast<u32>(rows_.size()); }
  [[nodiscard]] u32 slot_count() const { return static_cast<u32>(links_.size()); }
  /// Parents come before their children.
  [[nodiscard]] kernels::IndexRange<NodeId> nodes(u32 from = 0) const {
    return {from, node_count()};
  }
  [[nodiscard]] kernels::IndexRange<EdgeId> edges() const { return {0, edge_count()}; }
  [[nodiscard]] const Node& node(NodeId id) const { return nodes_[id]; }
  /// The nodes at each depth.
  [[nodiscard]] const std::vector<std::vector<NodeId>>& levels() const { return levels_; }

  [[nodiscard]] EdgeId edge(NodeId node, u32 action) const {
    TRACEGAP_EXPECT(node.value < node_count() && action < spec_.actions);
    return EdgeId(node.value * spec_.actions + action);
  }
  [[nodiscard]] kernels::IndexRange<EdgeId> edges_of(NodeId node) const {
    return {edge(node, 0).value, edge(node, 0).value + spec_.actions};
  }
  [[nodiscard]] NodeId node_of(EdgeId edge) const { return NodeId(edge.value / spec_.actions); }
  [[nodiscard]] u32 action_of(EdgeId edge) const { return edge.value % spec_.actions; }
  [[nodiscard]] NodeId parent_of(NodeId node) const {
    TRACEGAP_EXPECT(node != kRoot);
    return node_of(nodes_[node].parent_edge);
  }
  /// The action and the observation that led to a node.
  [[nodiscard]] IndexedStep last_step(NodeId node) const {
    return {action_of(nodes_[node].parent_edge), nodes_[node].observation};
  }
  /// The steps from the root to a node.
  [[nodiscard]] std::vector<IndexedStep> history(NodeId node) const;

  /// The action of a node that has no choice.
  [[nodiscard]] std::optional<u32> forced_action(NodeId node) const {
    return node.value < forced_.size() ? std::optional(forced_[node]) : std::nullopt;
  }
  /// The edges that a tester may take from a node.
  [[nodiscard]] kernels::IndexRange<EdgeId> choices(NodeId node) const {
    if (node.value >= forced_.size()) return edges_of(node);
    return {edge(node, forced_[node]).value, edge(node, forced_[node]).value + 1};
  }
  /// That of a node's step. The reset has none.
  [[nodiscard]] double discount(NodeId node, double gamma) const {
    return node == kRoot && spec_.reset_step ? 1 : gamma;
  }
  [[nodiscard]] bool is_scripted() const { return script_ != nullptr; }
  /// Whether the horizon leaves a node no children.
  [[nodiscard]] bool is_last_step(NodeId node) const {
    return nodes_[node].depth + 1 >= spec_.horizon;
  }
  /// Whether the horizon and the script allow a step after this one.
  [[nodiscard]] bool may_go_on(const BranchId& branch) const;

  /// In the form that `kernels/views.hpp` decodes.
  [[nodiscard]] u32 row_of(EdgeId edge) const { return rows_[edge]; }
  [[nodiscard]] kernels::IndexRange<SlotId> slots_of(EdgeId edge) const {
    const u32 row = rows_[edge];
    const u32 first = kernels::row_first_slot(row);
    return {first, row == 0 ? first : first + row_size(kernels::row_bits(row))};
  }
  [[nodiscard]] std::optional<SlotId> slot_of(const BranchId& branch) const {
    const u32 row = rows_[branch.edge];
    const SlotId slot(kernels::slot_for(row, branch.observation));
    if (kernels::link_tag(links_[slot]) != kernels::tag_for(row, branch.observation)) return {};
    return slot;
  }
  [[nodiscard]] bool has_child_at(SlotId slot) const {
    return kernels::link_child(links_[slot]) != 0;
  }
  [[nodiscard]] NodeId child_at(SlotId slot) const {
    const u32 first_edge = kernels::link_child(links_[slot]);
    return first_edge == 0 ? kNoChild : node_of(EdgeId(first_edge));
  }

  /// Calls `visit(slot, observation)` for the slots of an edge that are in use.
  template <class Visit>
  void for_each_slot(EdgeId edge, Visit visit) const {
    const u32 bits = kernels::row_bits(rows_[edge]);
    const auto slots = slots_of(edge);
    for (const SlotId slot : slots) {
      if (const u32 link = links_[slot]; link != 0)
        visit(slot, (kernels::link_tag(link) - 1) << bits | (slot.value - slots.first));
    }
  }

  /// Asks the memory for an edge's part of an array by slot, which a pass will soon read.
  template <class Item>
  void prefetch_row(EdgeId edge, const Item* by_slot) const {
    constexpr u32 kItemsPerLine = 64 / sizeof(Item);
    const auto slots = slots_of(edge);
    for (u32 slot = slots.first; slot < slots.last; slot += kItemsPerLine)
      __builtin_prefetch(by_slot + slot);
  }

  /// What the tree costs, in all that keep something by node, edge or slot.
  [[nodiscard]] u64 bytes() const;
  /// The `bytes` past which no node is added.
  [[nodiscard]] u64 node_limit_bytes() const;
  /// Whether something was left out to stay under `max_bytes`.
  [[nodiscard]] bool memory_limited() const { return memory_limited_; }

 protected:
  TreeShape(const TreeSpec& spec, Script* script);

  [[nodiscard]] const u32* links() const { return links_.data(); }

  // Rows and nodes are handed out by one thread.

  /// Empty when memory is used up.
  std::optional<u32> reserve_row(u32 bits);
  void release_row(u32 row);
  /// Returns false when memory is used up. `slot` must be the branch's, and childless. A child that
  /// `inherits` gets rows as wide as the branch's, and any other none.
  bool add_child(const BranchId& branch, SlotId slot, bool inherits);

  // Threads may call these for different edges at once.

  /// The bits of a row that would also have room for `newcomers`. Empty if the edge's own has.
  [[nodiscard]] std::optional<u32> wider_bits_for(
      EdgeId edge, std::span<const kernels::NovelCount> newcomers) const;
  /// Moves an edge to a reserved row, and calls `moved(from, to)` for its slots.
  template <class Moved>
  void move_to_row(EdgeId edge, u32 row, Moved moved) {
    tag_if_full(row);
    for_each_slot(edge, [&](SlotId from, u32 observation) {
      const SlotId to(kernels::slot_for(row, observation));
      links_[to] = (std::exchange(links_[from], 0) & ~kernels::kLinkTagMask) |
                   kernels::tag_for(row, observation);
      moved(from, to);
    });
    rows_[edge] = row;
  }
  /// The observation's slot, taken if it was free. Empty if the row has none for it.
  std::optional<SlotId> claim_slot(const BranchId& branch);
  /// Gives the inherited rows of a new node the observations of its parent edge.
  void inherit_tags(NodeId node);

 private:
  /// Observations have 16 bits, so a row is picked by 0 to 16 of them.
  static constexpr std::size_t kRowWidths = 17;

  [[nodiscard]] u32 row_size(u32 bits) const {
    return 1U << bits < spec_.observations ? 1U << bits : spec_.observations;
  }

  void add_node(const Node& node);
  void tag_if_full(u32 row);

  TreeSpec spec_;
  Script* script_;
  ByNode<u32> forced_;  ///< For every node, the root alone, or none.
  ByNode<Node> nodes_;
  std::vector<std::vector<NodeId>> levels_;
  PagedBy<EdgeId, u32> rows_;
  PagedBy<SlotId, u32> links_;
  std::array<std::vector<u32>, kRowWidths> free_rows_;  ///< By number of bits.
  bool memory_limited_ = false;
};

}  // namespace tracegap
