#include "host/methods/tree/tree.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <utility>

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

template <class Pair>
void add_to(Totals& totals, const Pair& more) {
  totals[0] += more[0];
  totals[1] += more[1];
}

}  // namespace

Tree::Tree(const TreeSpec& spec, Script* script)
    : TreeShape(spec, script), stamp_{++trees_made}, policy_(*this, stamp_.view) {
  fit();
}

void Tree::fit() {
  visits_.resize(edge_count());
  seen_.resize(slot_count());
  row_changed_at_.resize(edge_count());
}

double Tree::reach(NodeId node) const {
  double both = 1;
  for (; node != kRoot; node = parent_of(node)) {
    const BranchId step{this->node(node).parent_edge, this->node(node).observation};
    both *= both_probability(find(step).value_or(Branch{}).seen, visits_[step.edge]);
  }
  return std::sqrt(both);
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
      Totals fresh{};
      for (const SlotId slot : slots_of(touched[i])) {
        add_to(fresh, counts.slots[slot.value]);
        add_to(seen_[slot], counts.slots[slot.value]);
      }
      add_to(visits_[touched[i]], fresh);
      task_steps += fresh[0] + fresh[1];
    }
    steps += task_steps;
  });
  for (const EdgeId edge : touched) changed_.insert(edge);
  return steps + add(counts.novel, workers);
}

// Only handing out rows is serial, so that they do not depend on the threads.
u64 Tree::add(std::span<const kernels::NovelCount> counts, const kernels::Workers& workers) {
  TRACEGAP_EXPECT(std::ranges::is_sorted(counts, {}, &kernels::NovelCount::edge));
  u64 steps = 0;
  for (const kernels::NovelCount& novel : counts) steps += u64{novel.count[0]} + novel.count[1];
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
  for_each_in_parallel(std::span(by_edge), workers, [&](Arrivals& arrivals) {
    arrivals.wider_bits = wider_bits_for(arrivals.edge, arrivals.counts);
  });
  std::vector<EdgeId> moved;
  for (Arrivals& arrivals : by_edge) {
    if (arrivals.wider_bits) arrivals.new_row = reserve_row(*arrivals.wider_bits);
    if (arrivals.new_row) moved.push_back(arrivals.edge);
  }
  fit();

  for_each_in_parallel(by_edge, workers, [&](const Arrivals& arrivals) {
    const EdgeId edge = arrivals.edge;
    const auto move = [&](SlotId from, SlotId to) { seen_[to] = std::exchange(seen_[from], {}); };
    if (arrivals.new_row) move_to_row(edge, *arrivals.new_row, move);
    for (const kernels::NovelCount& novel : arrivals.counts) {
      if (const auto slot = claim_slot({edge, novel.observation}))
        add_to(seen_[*slot], novel.count);
      add_to(visits_[edge], novel.count);
    }
  });
  for_each_in_parallel(nodes_of(*this, moved), workers,
                       [&](NodeId node) { policy_.follow_rows(node); });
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
  fit();
  policy_.fit();
  for_each_in_parallel(nodes(known), workers, [&](NodeId child) {
    inherit_tags(child);
    for (const EdgeId edge : edges_of(child)) row_changed_at_[edge] = stamp_.view;
    policy_.start(child);
  });
}

NodeId Tree::ensure_child(const BranchId& id) {
  if (find(id).value_or(Branch{}).child == kNoChild) add_children({&id, 1}, one_worker());
  return find(id).value_or(Branch{}).child;
}

}  // namespace tracegap
