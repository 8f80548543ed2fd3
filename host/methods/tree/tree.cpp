#include "host/methods/tree/tree.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "host/methods/tree/passes.hpp"

namespace tracegap {
namespace {

/// The novel counts of one edge, and the row that they call for.
struct Arrivals {
  EdgeId edge;
  std::span<const kernels::NovelCount> counts;
  u32 old_row;
  std::optional<u32> wider_bits{};
  std::optional<u32> new_row{};
};

/// A narrower row that is not full says too little about what the next step will show.
constexpr u32 kLeastInheritedSlots = 4;

std::atomic<u64> trees_made = 0;

}  // namespace

Tree::Tree(const TreeSpec& spec, Script* script)
    : CountedTree(spec, script), stamp_{++trees_made}, policy_(*this, stamp_.view) {
  row_changed_at_.resize(edge_count());
}

kernels::FrozenTree Tree::view(u32 cohort) const {
  TRACEGAP_EXPECT(std::has_single_bit(cohort) && cohort <= kernels::kMaxCohort);
  return {{policy_.choices_.data(), links(), spec().actions, edge_count(), slot_count(), cohort},
          this,
          {stamp_.tree, stamp_.view++}};
}

kernels::Place Tree::step_to(u32 node) const {
  const Node& child = this->node(NodeId(node));
  return {child.parent_edge.value, kernels::slot_for(row_of(child.parent_edge), child.observation)};
}

kernels::TreeChanges Tree::changes_since(kernels::TreeStamp stamp) const {
  const u32 first_unseen = stamp.tree == stamp_.tree ? stamp.view + 1 : 0;
  kernels::TreeChanges changes;
  for (const NodeId node : nodes()) {
    if (policy_.changed_at_[node] >= first_unseen) changes.nodes.push_back(edge(node, 0).value);
  }
  for (const EdgeId edge : edges()) {
    if (row_changed_at_[edge] < first_unseen || row_of(edge) == 0) continue;
    const auto slots = slots_of(edge);
    changes.rows.push_back({edge.value, slots.first, slots.last - slots.first});
  }
  return changes;
}

u64 Tree::absorb(const kernels::Counts& counts, const kernels::Workers& workers) {
  return absorb(counts, touched_edges(*this, counts, workers), workers);
}

u64 Tree::absorb(const kernels::Counts& counts, std::span<const EdgeId> touched,
                 const kernels::Workers& workers) {
  TRACEGAP_EXPECT(counts.slots.size() == slot_count());
  std::atomic<u64> steps = 0;
  workers.for_ranges(touched.size(), kTaskItems, [&](std::size_t begin, std::size_t end, auto) {
    u64 task_steps = 0;
    for (std::size_t i = begin; i < end; ++i) {
      if (i + kPrefetchEdges < touched.size()) {
        prefetch_counts(touched[i + kPrefetchEdges]);
        prefetch_row(touched[i + kPrefetchEdges], counts.slots.data());
      }
      task_steps += add_slot_counts(touched[i], counts);
    }
    steps += task_steps;
  });
  for (const EdgeId edge : touched) changed_.insert(edge);
  return steps + add(counts.novel, workers);
}

// Only handing out rows is serial, so that they do not depend on the threads.
u64 Tree::add(std::span<const kernels::NovelCount> counts, const kernels::Workers& workers) {
  TRACEGAP_EXPECT(std::ranges::is_sorted(counts, {}, &kernels::NovelCount::edge));
  std::vector<Arrivals> by_edge;
  while (!counts.empty()) {
    const EdgeId edge(counts.front().edge);
    const auto others =
        std::ranges::find_if(counts, [&](const auto& count) { return count.edge != edge.value; });
    by_edge.push_back({edge, {counts.begin(), others}, row_of(edge)});
    changed_.insert(edge);
    row_changed_at_[edge] = stamp_.view;
    counts = {others, counts.end()};
  }
  for_each_in_parallel(std::span(by_edge), workers, [&](Arrivals& arrivals, auto) {
    arrivals.wider_bits = wider_bits_for(arrivals.edge, arrivals.counts);
  });
  std::vector<EdgeId> moved;
  for (Arrivals& arrivals : by_edge) {
    if (arrivals.wider_bits) arrivals.new_row = reserve_row(*arrivals.wider_bits);
    if (arrivals.new_row) moved.push_back(arrivals.edge);
  }
  fit_counts();

  std::atomic<u64> steps = 0;
  workers.for_ranges(by_edge.size(), kTaskItems, [&](std::size_t begin, std::size_t end, auto) {
    u64 task_steps = 0;
    for (const Arrivals& arrivals : std::span(by_edge).subspan(begin, end - begin)) {
      if (arrivals.new_row) move_counts(arrivals.edge, *arrivals.new_row);
      task_steps += add_novel_counts(arrivals.counts);
    }
    steps += task_steps;
  });
  for_each_in_parallel(nodes_of(*this, moved), workers,
                       [&](NodeId node, auto) { policy_.follow_rows(node); });
  for (const Arrivals& arrivals : by_edge) {
    if (arrivals.new_row) release_row(arrivals.old_row);
  }
  return steps;
}

/// Where a child's rows are likely to fill up like its parent's, starting with a copy of that
/// spares a round of novel counts.
bool Tree::is_worth_inheriting(EdgeId edge, const Branch& branch) const {
  const auto size = static_cast<u32>(slots_of(edge).size());
  if (is_scripted() || size < std::min(kLeastInheritedSlots, spec().observations) ||
      branch.seen[0] < u64{spec().actions} * size / 4) {
    return false;
  }
  u32 used = 0;
  for_each_branch(edge, [&](const Branch& other) { used += other.seen != Totals{} ? 1 : 0; });
  return 2 * used >= size;
}

void Tree::add_children(std::span<const BranchId> branches, const kernels::Workers& workers) {
  struct Birth {
    BranchId id;
    SlotId slot;
    bool inherits;
  };
  const auto births = gather<Birth>(branches, workers, [&](const BranchId& id, auto& found) {
    if (const auto branch = find(id); branch && branch->child == kNoChild)
      found.push_back({id, branch->slot, is_worth_inheriting(id.edge, *branch)});
  });
  const u32 known = node_count();
  for (const auto& [id, slot, inherits] : births) {
    if (may_go_on(id) && !add_child(id, slot, inherits)) break;
    row_changed_at_[id.edge] = stamp_.view;
  }
  fit_counts();
  policy_.fit();
  row_changed_at_.resize(edge_count());
  for_each_in_parallel(nodes(known), workers, [&](NodeId child, auto) {
    inherit_tags(child);
    for (const EdgeId edge : edges_of(child)) row_changed_at_[edge] = stamp_.view;
    policy_.start(child);
  });
}

NodeId Tree::ensure_child(const BranchId& id, const kernels::Workers& workers) {
  add_children({&id, 1}, workers);
  return find(id).value_or(Branch{}).child;
}

}  // namespace tracegap
