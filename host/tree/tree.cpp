#include "host/tree/tree.hpp"

#include <algorithm>
#include <bit>

namespace tracegap {

kernels::TreeView Tree::view(u32 cohort) const {
  TRACEGAP_EXPECT(std::has_single_bit(cohort) && cohort <= kernels::kMaxCohort);
  return {policy_.choices_.data(), links(), spec().actions, edge_count(), slot_count(), cohort};
}

u64 Tree::absorb(const kernels::Counts& counts, const kernels::Workers& workers) {
  const u64 steps = add_slot_counts(counts, workers);
  return steps + add(counts.novel);
}

u64 Tree::add(std::span<const kernels::NovelCount> counts) {
  TRACEGAP_EXPECT(std::ranges::is_sorted(counts, {}, &kernels::NovelCount::edge));
  u64 steps = 0;
  while (!counts.empty()) {
    const EdgeId edge(counts.front().edge);
    const auto others =
        std::ranges::find_if(counts, [&](const auto& count) { return count.edge != edge.value; });
    steps += add_edge_counts({counts.begin(), others});
    counts = {others, counts.end()};
    if (counts.empty() || node_of(EdgeId(counts.front().edge)) != node_of(edge))
      policy_.follow_rows(node_of(edge));
  }
  return steps;
}

NodeId Tree::ensure_child(const BranchId& id) {
  const std::optional<Branch> branch = find(id);
  if (!branch) return kNoChild;
  if (branch->child != kNoChild || !may_go_on(id)) return branch->child;
  const NodeId child = add_child(id, branch->slot);
  if (child == kNoChild) return kNoChild;
  policy_.add_node(child);

  // Where rows are likely to fill up anyway, starting at full width spares a round of novel counts.
  if (!is_scripted() && has_full_row(id.edge) &&
      branch->seen[0] >= u64{spec().actions} * spec().observations / 2) {
    inherit_row_width(child);
    policy_.follow_rows(child);
  }
  fit_counts();
  return child;
}

}  // namespace tracegap
