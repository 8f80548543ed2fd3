// What one round counted at an edge.
#pragma once

#include <algorithm>

#include "host/methods/tree/counted_tree.hpp"

namespace tracegap::histories {

/// Calls `visit(observation, counts)` for each that the round saw. `tree` is as the round found it.
template <class Visit>
void for_each_fresh(const TreeShape& tree, EdgeId edge, const kernels::Counts& round, Visit visit) {
  tree.for_each_slot(edge, [&](SlotId slot, u32 observation) {
    const kernels::CountPair& count = round.slots[slot.value];
    if ((count[0] | count[1]) != 0) visit(observation, count);
  });
  if (tree.slots_of(edge).size() == tree.spec().observations) return;
  for (auto novel =
           std::ranges::lower_bound(round.novel, edge.value, {}, &kernels::NovelCount::edge);
       novel != round.novel.end() && novel->edge == edge.value; ++novel) {
    visit(novel->observation, novel->count);
  }
}

inline Totals fresh_visits(const TreeShape& tree, EdgeId edge, const kernels::Counts& round) {
  Totals fresh{};
  for_each_fresh(tree, edge, round, [&](u32 /*observation*/, const kernels::CountPair& count) {
    fresh[0] += count[0];
    fresh[1] += count[1];
  });
  return fresh;
}

}  // namespace tracegap::histories
