// The tree of histories that both systems have reached: its shape, its counts and its policy.
#pragma once

#include <span>

#include "host/methods/tree/counted_tree.hpp"
#include "host/methods/tree/edge_set.hpp"
#include "host/methods/tree/tree_policy.hpp"
#include "kernels/frozen_tree.hpp"

namespace tracegap {

/// The one place where the shape and the counts change.
class Tree final : public CountedTree, private kernels::TreeIndex {
 public:
  /// A script must outlive the tree.
  explicit Tree(const TreeSpec& spec, Script* script = nullptr);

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
          const kernels::Workers& workers = kernels::Workers(1));

  /// The edges whose counts have changed since the last call, in ascending order.
  std::vector<EdgeId> take_changed_edges() { return changed_.take(); }

  /// Gives each of these distinct branches a child with a uniform policy, unless it has one, may
  /// not go on or is not recorded, or memory is used up.
  void add_children(std::span<const BranchId> branches, const kernels::Workers& workers);
  /// The same for one. Returns its child, or `kNoChild`.
  NodeId ensure_child(const BranchId& id, const kernels::Workers& workers = kernels::Workers(1));

 private:
  [[nodiscard]] bool is_worth_inheriting(EdgeId edge, const Branch& branch) const;
  [[nodiscard]] kernels::Place step_to(u32 node) const override;
  [[nodiscard]] kernels::TreeChanges changes_since(kernels::TreeStamp stamp) const override;

  /// That of the next view. Changes are marked with its number.
  mutable kernels::TreeStamp stamp_;
  PagedBy<EdgeId, u32> row_changed_at_;
  TreePolicy policy_;
  EdgeSet changed_;
};

}  // namespace tracegap
