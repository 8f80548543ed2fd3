#include "host/methods/tree/counted_tree.hpp"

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

u64 CountedTree::add_slot_counts(EdgeId edge, const kernels::Counts& counts) {
  Totals fresh{};
  for (const SlotId slot : slots_of(edge)) {
    add_to(fresh, counts.slots[slot.value]);
    add_to(seen_[slot], counts.slots[slot.value]);
  }
  add_to(visits_[edge], fresh);
  return fresh[0] + fresh[1];
}

void CountedTree::move_counts(EdgeId edge, u32 row) {
  move_to_row(edge, row,
              [&](SlotId from, SlotId to) { seen_[to] = std::exchange(seen_[from], {}); });
}

u64 CountedTree::add_novel_counts(std::span<const kernels::NovelCount> counts) {
  const EdgeId edge(counts.front().edge);
  Totals fresh{};
  for (const kernels::NovelCount& novel : counts) {
    TRACEGAP_EXPECT(novel.edge == edge.value);
    if (const auto slot = claim_slot({edge, novel.observation})) add_to(seen_[*slot], novel.count);
    add_to(fresh, novel.count);
  }
  add_to(visits_[edge], fresh);
  return fresh[0] + fresh[1];
}

}  // namespace tracegap
