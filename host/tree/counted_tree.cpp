#include "host/tree/counted_tree.hpp"

#include <atomic>
#include <utility>

namespace tracegap {
namespace {

template <class Pair>
void add_to(Totals& totals, const Pair& more) {
  totals[0] += more[0];
  totals[1] += more[1];
}

}  // namespace

void CountedTree::fit_counts() {
  visits_.resize(edge_count());
  seen_.resize(slot_count());
}

u64 CountedTree::add_slot_counts(const kernels::Counts& counts, const kernels::Workers& workers) {
  TRACEGAP_EXPECT(counts.slots.size() == slot_count());
  std::atomic<u64> steps = 0;
  workers.for_ranges(node_count(), kTaskNodes, [&](std::size_t begin, std::size_t end, auto) {
    u64 task_steps = 0;
    for (auto node = static_cast<u32>(begin); node < end; ++node) {
      for (const EdgeId edge : edges_of(NodeId(node))) {
        Totals fresh{};
        for (const SlotId slot : slots_of(edge)) add_to(fresh, counts.slots[slot.value]);
        if (fresh == Totals{}) continue;
        for (const SlotId slot : slots_of(edge)) add_to(seen_[slot], counts.slots[slot.value]);
        add_to(visits_[edge], fresh);
        task_steps += fresh[0] + fresh[1];
      }
    }
    steps += task_steps;
  });
  return steps;
}

u64 CountedTree::add_edge_counts(std::span<const kernels::NovelCount> counts) {
  const EdgeId edge(counts.front().edge);
  Totals fresh{};
  bool widened = false;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    TRACEGAP_EXPECT(counts[i].edge == edge.value);
    const BranchId branch{edge, counts[i].observation};
    std::optional<SlotId> slot = claim_slot(branch);
    if (!slot && !std::exchange(widened, true)) {
      const std::span<const SlotMove> moves = widen_row(edge, counts.subspan(i));
      fit_counts();
      for (const auto& [from, to] : moves) seen_[to] = std::exchange(seen_[from], {});
      slot = claim_slot(branch);
    }
    if (slot) add_to(seen_[*slot], counts[i].count);
    add_to(fresh, counts[i].count);
  }
  add_to(visits_[edge], fresh);
  return fresh[0] + fresh[1];
}

}  // namespace tracegap
