#include "host/methods/tree/passes.hpp"

#include <algorithm>

namespace tracegap {
namespace {

/// Follows the counts down from the root, so that it reads only the nodes that the round reached.
void walk_counts(const TreeShape& tree, const kernels::Counts& counts,
                 const kernels::Workers& workers, EdgeSet& touched) {
  struct Taken {
    EdgeId edge;
    NodeId child;
  };
  const auto find_taken = [&](NodeId node, std::vector<Taken>& found) {
    for (const EdgeId edge : tree.edges_of(node)) {
      u32 any = 0;
      for (const SlotId slot : tree.slots_of(edge))
        any |= counts.slots[slot.value][0] | counts.slots[slot.value][1];
      if (any == 0) continue;
      found.push_back({edge, kNoChild});
      if (!tree.node(node).has_children) continue;
      for (const SlotId slot : tree.slots_of(edge)) {
        const NodeId child = tree.child_at(slot);
        if (child != kNoChild && counts.slots[slot.value] != kernels::CountPair{})
          found.push_back({edge, child});
      }
    }
  };
  for (std::vector<NodeId> level{kRoot}; !level.empty();) {
    const std::vector<Taken> taken = gather<Taken>(level, workers, find_taken);
    level.clear();
    for (const auto& [edge, child] : taken) {
      touched.insert(edge);
      if (child != kNoChild) level.push_back(child);
    }
  }
  for (const kernels::NovelCount& novel : counts.novel) touched.insert(EdgeId(novel.edge));
}

}  // namespace

std::vector<NodeId> nodes_of(const TreeShape& tree, std::span<const EdgeId> edges) {
  std::vector<NodeId> nodes;
  u32 next_nodes_edge = 0;
  for (const EdgeId edge : edges) {
    if (edge.value < next_nodes_edge) continue;
    nodes.push_back(tree.node_of(edge));
    next_nodes_edge = tree.edges_of(nodes.back()).last;
  }
  return nodes;
}

std::vector<EdgeId> touched_edges(const TreeShape& tree, const kernels::Counts& counts,
                                  const kernels::Workers& workers) {
  TRACEGAP_EXPECT(counts.slots.size() == tree.slot_count());
  EdgeSet touched;
  if (counts.edges) {
    for (const u32 edge : *counts.edges) touched.insert(EdgeId(edge));
  } else {
    walk_counts(tree, counts, workers, touched);
  }
  return touched.take();
}

void keep_highest(std::vector<RankedBranch>& ranked, std::size_t count) {
  const auto order = [](const RankedBranch& each) { return std::pair(-each.rank, each.branch); };
  if (count < ranked.size()) {
    std::ranges::nth_element(ranked, ranked.begin() + static_cast<std::ptrdiff_t>(count), {},
                             order);
    ranked.resize(count);
  }
  std::ranges::sort(ranked, {}, order);
}

}  // namespace tracegap
