// The tree of histories that both systems have reached, with all that has been counted in it.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "host/model/alias_table.hpp"
#include "host/model/dynamics.hpp"
#include "kernels/counts.hpp"
#include "kernels/views.hpp"
#include "kernels/workers.hpp"

namespace tracegap::estimate {

/// A count for each system.
using Totals = std::array<u64, 2>;

/// Through the signed type, the conversion is a single instruction.
inline double as_double(u64 count) {
  return static_cast<double>(static_cast<std::int64_t>(count));
}

inline constexpr u32 kRoot = 0;
/// The root is nobody's child, so its index is free to mean "none".
inline constexpr u32 kNoChild = 0;
/// The nodes in one task of a parallel pass.
inline constexpr std::size_t kTaskNodes = 128;

struct Node {
  u32 parent_edge;
  u32 observation;  ///< The one that led here.
  u32 depth;        ///< The steps before this history.
};

/// An observation that has a slot at an edge.
struct Branch {
  u32 slot;
  u32 observation;
  Totals seen;
  u32 child;
};

struct TreeShape {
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

class Tree;

/// A given policy, which leaves the tree no choice of actions.
class Script {
 public:
  Script() = default;
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;
  virtual ~Script() = default;

  virtual u32 first_action() = 0;
  virtual bool goes_on(const Tree& tree, u32 node, u32 observation) = 0;
  /// Needs `goes_on`.
  virtual u32 next_action(const Tree& tree, u32 node, u32 observation) = 0;
};

/// An edge is a node and an action. A child's index is above its parent's.
class Tree {
 public:
  /// A script must outlive the tree.
  explicit Tree(const TreeShape& shape, Script* script = nullptr);

  [[nodiscard]] const TreeShape& shape() const { return shape_; }
  [[nodiscard]] kernels::TreeView view(u32 cohort) const;

  [[nodiscard]] u32 nodes() const { return static_cast<u32>(nodes_.size()); }
  [[nodiscard]] u32 edges() const { return static_cast<u32>(edges_.size()); }
  [[nodiscard]] u32 slots() const { return static_cast<u32>(links_.size()); }
  [[nodiscard]] const Node& node(u32 index) const { return nodes_[index]; }
  /// The nodes at each depth.
  [[nodiscard]] const std::vector<std::vector<u32>>& levels() const { return levels_; }

  [[nodiscard]] u32 edge(u32 node, u32 action) const { return node * shape_.actions + action; }
  [[nodiscard]] u32 node_of(u32 edge) const { return edge / shape_.actions; }
  [[nodiscard]] u32 action_of(u32 edge) const { return edge % shape_.actions; }
  /// The action of a node that has no choice.
  [[nodiscard]] std::optional<u32> forced_action(u32 node) const {
    return node < forced_.size() ? std::optional(forced_[node]) : std::nullopt;
  }
  [[nodiscard]] bool is_scripted() const { return script_ != nullptr; }
  /// Whether the horizon and the script allow a step after this one.
  [[nodiscard]] bool may_go_on(u32 edge, u32 observation) const {
    return nodes_[node_of(edge)].depth + 1 < shape_.horizon &&
           !(shape_.ends && shape_.ends(observation)) &&
           (script_ == nullptr || script_->goes_on(*this, node_of(edge), observation));
  }
  /// The steps from the root to a node.
  [[nodiscard]] std::vector<IndexedStep> history(u32 node) const;

  /// All steps along an edge, those whose observation found no room included.
  [[nodiscard]] const Totals& visits(u32 edge) const { return edges_[edge].visits; }
  /// The first system's steps from a node.
  [[nodiscard]] u64 node_visits(u32 node) const {
    u64 sum = 0;
    for (u32 e = edge(node, 0); e < edge(node + 1, 0); ++e) sum += edges_[e].visits[0];
    return sum;
  }

  struct SlotRange {
    u32 begin;
    u32 end;
  };
  [[nodiscard]] SlotRange slots_of(u32 edge) const {
    const u32 row = edges_[edge].row;
    const u32 begin = kernels::row_first_slot(row);
    return {begin, row == 0 ? begin : begin + row_size(kernels::row_bits(row))};
  }

  template <class Visit>
  void for_each_branch(u32 edge, Visit visit) const {
    const u32 bits = kernels::row_bits(edges_[edge].row);
    const auto [begin, end] = slots_of(edge);
    for (u32 slot = begin; slot < end; ++slot) {
      const u32 link = links_[slot];
      if (link == 0) continue;
      const Totals& seen = seen_[slot];
      visit(Branch{slot, (kernels::link_tag(link) - 1) << bits | (slot - begin), seen,
                   child_of(link)});
    }
  }

  [[nodiscard]] std::optional<Branch> find(u32 edge, u32 observation) const;

  /// Adds a round that was run on this tree as it stands. Returns the number of steps in it.
  u64 absorb(const kernels::Counts& counts, const kernels::Workers& workers);

  /// Adds counts by observation. They must be sorted as in `Counts::novel`. Returns their sum.
  u64 add(std::span<const kernels::NovelCount> counts);

  /// The child for an observation, made if need be, with a uniform policy. Returns `kNoChild`
  /// where it may not go on, when memory is used up, and for an observation that is not recorded.
  u32 ensure_child(u32 edge, u32 observation);

  /// Whether something was left out to stay under `max_bytes`.
  [[nodiscard]] bool memory_limited() const { return memory_limited_; }

  /// Scratch space for `set_policy`. Threads that each have their own may set different nodes.
  struct PolicyScratch {
    AliasBuilder builder;
    std::vector<WeightedOutcome> outcomes;
  };
  void set_policy(u32 node, std::span<const double> weights, PolicyScratch& scratch);
  /// The probability of each action.
  [[nodiscard]] std::vector<double> policy(u32 node) const;

 private:
  struct Edge {
    Totals visits;
    u32 row;
  };

  [[nodiscard]] u32 row_size(u32 bits) const {
    return 1U << bits < shape_.observations ? 1U << bits : shape_.observations;
  }
  [[nodiscard]] u32 child_of(u32 link) const {
    const u32 first_edge = kernels::link_child(link);
    return first_edge == 0 ? kNoChild : first_edge / shape_.actions;
  }
  [[nodiscard]] u64 bytes() const;

  u32 add_node(const Node& node);
  void force(u32 action);
  bool place(u32 edge, u32 observation, const Totals& seen, u32 child_link_bits);
  void widen_row(u32 edge, std::span<const kernels::NovelCount> newcomers);
  [[nodiscard]] u32 bits_to_tell_apart(u32 least, std::span<const u32> observations);
  std::optional<u32> allocate_row(u32 bits);
  void repoint_choices(u32 node);

  TreeShape shape_;
  Script* script_;
  std::vector<u32> forced_;  ///< For every node, the root alone, or none.
  std::vector<Node> nodes_;
  std::vector<std::vector<u32>> levels_;
  kernels::PagedArray<Edge> edges_;
  kernels::PagedArray<kernels::Column> choices_;
  std::vector<kernels::Column> uniform_choices_;
  kernels::PagedArray<u32> links_;
  kernels::PagedArray<Totals> seen_;
  std::array<std::vector<u32>, 17> free_rows_;  ///< By number of bits.
  std::vector<Branch> moving_;
  std::vector<u32> wanted_;
  std::vector<bool> occupied_;
  bool memory_limited_ = false;
};

}  // namespace tracegap::estimate
