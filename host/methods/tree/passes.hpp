// Parallel passes over parts of the tree. None of their results depends on the threads.
#pragma once

#include <span>
#include <vector>

#include "host/methods/tree/tree.hpp"

namespace tracegap {

/// The nodes or edges in one task of a parallel pass: tens of microseconds, which repays handing it
/// out.
inline constexpr std::size_t kTaskItems = 128;
/// A pass asks for the rows this many edges ahead, which hides the wait for memory.
inline constexpr std::size_t kPrefetchEdges = 4;

/// Calls `visit(item, found)` for every item. Returns what the calls appended to `found`, in the
/// order of the items.
template <class Found, class Items, class Visit>
std::vector<Found> gather(const Items& items, const kernels::Workers& workers, Visit visit) {
  std::vector<std::vector<Found>> by_task(items.size() / kTaskItems + 1);
  workers.for_ranges(items.size(), kTaskItems, [&](std::size_t begin, std::size_t end, auto) {
    std::vector<Found> found;
    for (std::size_t i = begin; i < end; ++i) visit(items[i], found);
    by_task[begin / kTaskItems] = std::move(found);
  });
  std::vector<Found> all;
  for (const std::vector<Found>& found : by_task) all.insert(all.end(), found.begin(), found.end());
  return all;
}

/// Calls `visit(item)` for every item.
template <class Items, class Visit>
void for_each_in_parallel(const Items& items, const kernels::Workers& workers, Visit visit,
                          std::size_t task_items = kTaskItems) {
  workers.for_ranges(items.size(), task_items, [&](std::size_t begin, std::size_t end, auto) {
    for (std::size_t i = begin; i < end; ++i) visit(items[i]);
  });
}

/// Calls `visit(node)` for each of the nodes, and for children before their parents.
template <class Nodes, class Visit>
void for_nodes_upwards(const TreeShape& tree, const Nodes& nodes, const kernels::Workers& workers,
                       Visit visit) {
  // A level has few nodes, and the busiest of them lie together.
  constexpr std::size_t kTaskNodes = 16;
  std::vector<std::vector<NodeId>> levels(tree.levels().size());
  for (const NodeId node : nodes) levels[tree.node(node).depth].push_back(node);
  for (auto level = levels.rbegin(); level != levels.rend(); ++level)
    for_each_in_parallel(*level, workers, visit, kTaskNodes);
}

/// The nodes of an ascending list of edges, each once.
std::vector<NodeId> nodes_of(const TreeShape& tree, std::span<const EdgeId> edges);

/// The edges at which a round counted anything, in ascending order. `tree` is as the round found
/// it.
std::vector<EdgeId> touched_edges(const TreeShape& tree, const kernels::Counts& counts,
                                  const kernels::Workers& workers);

struct RankedBranch {
  double rank;
  BranchId branch;
};

/// Keeps at most `count`, the highest first. Of equals, the oldest edge comes first.
void keep_highest(std::vector<RankedBranch>& ranked, std::size_t count);

}  // namespace tracegap
