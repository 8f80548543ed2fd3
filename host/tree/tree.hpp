// The tree of histories that both systems have reached: its shape, its counts and its policy.
#pragma once

#include <span>

#include "host/tree/counted_tree.hpp"
#include "host/tree/tree_policy.hpp"

namespace tracegap {

/// The one place where the shape and the counts change.
class Tree : public CountedTree {
 public:
  /// A script must outlive the tree.
  explicit Tree(const TreeSpec& spec, Script* script = nullptr)
      : CountedTree(spec, script), policy_(*this) {}

  [[nodiscard]] TreePolicy& policy() { return policy_; }
  [[nodiscard]] const TreePolicy& policy() const { return policy_; }

  /// For a back end. Valid until the next change.
  [[nodiscard]] kernels::TreeView view(u32 cohort) const;

  /// Adds a round that was run on this tree as it stands. Returns the number of steps in it.
  u64 absorb(const kernels::Counts& counts, const kernels::Workers& workers);

  /// Adds counts by observation. They must be sorted as in `Counts::novel`. Returns their sum.
  u64 add(std::span<const kernels::NovelCount> counts);

  /// The child for an observation, made if need be, with a uniform policy. Returns `kNoChild`
  /// where it may not go on, when memory is used up, and for an observation that is not recorded.
  NodeId ensure_child(const BranchId& id);

 private:
  TreePolicy policy_;
};

}  // namespace tracegap
