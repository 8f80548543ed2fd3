// The tree of histories that both systems have reached: its shape, its counts and its policy.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "host/methods/tree/edge_set.hpp"
#include "host/methods/tree/tree_policy.hpp"
#include "kernels/frozen_tree.hpp"
#include "kernels/workers.hpp"

namespace tracegap {

/// A count for each system.
using Totals = std::array<u64, 2>;

/// Through the signed type, the conversion is a single instruction.
inline double as_double(u64 count) {
  return static_cast<double>(static_cast<std::int64_t>(count));
}

inline std::array<double, 2> as_doubles(const Totals& counts) {
  return {as_double(counts[0]), as_double(counts[1])};
}

/// A process needs a clone: another of its system with the same history.
inline bool has_clones(const Totals& visits) {
  return visits[0] >= 2 && visits[1] >= 2;
}

// How often an observation came: in each system, in the two pooled, and in both at once.

inline std::array<double, 2> rates_of(const Totals& seen, const Totals& visits) {
  return {as_double(seen[0]) / as_double(visits[0]), as_double(seen[1]) / as_double(visits[1])};
}

inline double pooled_rate(const Totals& seen, const Totals& visits) {
  return as_double(seen[0] + seen[1]) / as_double(visits[0] + visits[1]);
}

inline double both_probability(const Totals& seen, const Totals& visits) {
  if (seen[0] == 0 || seen[1] == 0) return 0;
  return as_double(seen[0]) * as_double(seen[1]) / (as_double(visits[0]) * as_double(visits[1]));
}

/// An observation that has a slot at an edge.
struct Branch {
  SlotId slot;
  u32 observation;
  Totals seen;
  NodeId child;
};

/// For work that is too small to hand out.
inline const kernels::Workers& one_worker() {
  static const kernels::Workers workers(1);
  return workers;
}

/// The one place where the shape and the counts change.
class Tree final : public TreeShape, private kernels::TreeIndex {
 public:
  /// A script must outlive the tree.
  explicit Tree(const TreeSpec& spec, Script* script = nullptr);

  /// All steps along an edge, those whose observation found no room included.
  [[nodiscard]] const Totals& visits(EdgeId edge) const { return visits_[edge]; }
  /// The first system's steps from a node.
  [[nodiscard]] u64 node_visits(NodeId node) const {
    u64 sum = 0;
    for (const EdgeId edge : edges_of(node)) sum += visits_[edge][0];
    return sum;
  }

  /// By slot of an edge. A free slot has zeros.
  [[nodiscard]] std::span<const Totals> seen(EdgeId edge) const {
    return {seen_.data() + slots_of(edge).first, slots_of(edge).size()};
  }
  void prefetch_counts(EdgeId edge) const { prefetch_row(edge, seen_.data()); }

  template <class Visit>
  void for_each_branch(EdgeId edge, Visit visit) const {
    for_each_slot(edge, [&](SlotId slot, u32 observation) {
      visit(Branch{slot, observation, seen_[slot], child_at(slot)});
    });
  }

  [[nodiscard]] std::optional<Branch> find(const BranchId& branch) const {
    const std::optional<SlotId> slot = slot_of(branch);
    if (!slot) return std::nullopt;
    return Branch{*slot, branch.observation, seen_[*slot], child_at(*slot)};
  }

  /// The chance of a node's observations given its actions, by the geometric mean of the two
  /// systems' rates.
  [[nodiscard]] double reach(NodeId node) const;

  [[nodiscard]] TreePolicy& policy() { return policy_; }
  [[nodiscard]] const TreePolicy& policy() const { return policy_; }

  /// For a back end. Valid until the next change.
  [[nodiscard]] kernels::FrozenTree view(u32 cohort) const;

  /// Adds a round that was run on this tree as it stands. Returns the number of steps in it.
  u64 absorb(const kernels::Counts& counts, const kernels::Workers& workers);
  /// The same, given the round's `touched_edges`.
  u64 absorb(const kernels::Counts& counts, std::span<const EdgeId> touched,
             const kernels::Workers& workers);

  /// Adds counts by observation. They must be sorted as in `Counts::novel`. Returns their sum.
  u64 add(std::span<const kernels::NovelCount> counts,
          const kernels::Workers& workers = one_worker());

  /// The edges whose counts have changed since the last call, in ascending order.
  std::vector<EdgeId> take_changed_edges() { return changed_.take(); }

  /// Gives each of these distinct branches a child with a uniform policy, unless it has one, may
  /// not go on or is not recorded, or memory is used up.
  void add_children(std::span<const BranchId> branches, const kernels::Workers& workers);
  /// The same for one. Returns its child, or `kNoChild`.
  NodeId ensure_child(const BranchId& id);

 private:
  /// Makes room for the edges and slots that the shape has gained.
  void fit();
  [[nodiscard]] bool is_worth_inheriting(EdgeId edge, const Branch& branch) const;
  [[nodiscard]] kernels::Place step_to(u32 node) const override;
  [[nodiscard]] kernels::TreeChanges changes_since(kernels::TreeStamp stamp) const override;

  /// That of the next view. Changes are marked with its number.
  mutable kernels::TreeStamp stamp_;
  PagedBy<EdgeId, Totals> visits_;
  PagedBy<SlotId, Totals> seen_;
  PagedBy<EdgeId, u32> row_changed_at_;
  TreePolicy policy_;
  EdgeSet changed_;
};

}  // namespace tracegap
