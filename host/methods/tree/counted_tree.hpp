// A tree's counts, read-only: all that values, tests and findings may see.
#pragma once

#include <array>
#include <optional>

#include "host/methods/tree/tree_shape.hpp"
#include "kernels/counts.hpp"
#include "kernels/workers.hpp"

namespace tracegap {

/// A count for each system.
using Totals = std::array<u64, 2>;

/// Through the signed type, the conversion is a single instruction.
inline double as_double(u64 count) {
  return static_cast<double>(static_cast<std::int64_t>(count));
}

/// The nodes or edges in one task of a parallel pass: tens of microseconds, which repays handing it
/// out.
inline constexpr std::size_t kTaskItems = 128;
/// A pass asks for the rows this many edges ahead, which hides the wait for memory.
inline constexpr std::size_t kPrefetchEdges = 4;

/// An observation that has a slot at an edge.
struct Branch {
  SlotId slot;
  u32 observation;
  Totals seen;
  NodeId child;
};

class CountedTree : public TreeShape {
 public:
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

 protected:
  CountedTree(const TreeSpec& spec, Script* script) : TreeShape(spec, script) { fit_counts(); }

  /// Makes room for the edges and slots that the shape has gained.
  void fit_counts();

  // Threads may call these for different edges at once. Those that add return the sum.

  u64 add_slot_counts(EdgeId edge, const kernels::Counts& counts);
  /// They must all be of one edge.
  u64 add_novel_counts(std::span<const kernels::NovelCount> counts);
  /// Moves an edge to a reserved row.
  void move_counts(EdgeId edge, u32 row);

 private:
  PagedBy<EdgeId, Totals> visits_;
  PagedBy<SlotId, Totals> seen_;
};

}  // namespace tracegap
