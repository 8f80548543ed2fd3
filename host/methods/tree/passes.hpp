// Parallel passes over parts of the tree. None of their results depends on the threads.
#pragma once

#include <span>
#include <vector>

#include "host/methods/tree/counted_tree.hpp"

namespace tracegap {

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

template <class Found, class Visit>
std::vector<Found> gather_from_nodes(const TreeShape& tree, const kernels::Workers& workers,
                                     Visit visit) {
  return gather<Found>(tree.nodes(), workers, visit);
}

/// Calls `visit(item, worker)` for every item.
template <class Items, class Visit>
void for_each_in_parallel(const Items& items, const kernels::Workers& workers, Visit visit,
                          std::size_t task_items = kTaskItems) {
  workers.for_ranges(items.size(), task_items,
                     [&](std::size_t begin, std::size_t end, std::size_t worker) {
                       for (std::size_t i = begin; i < end; ++i) visit(items[i], worker);
                     });
}

/// Calls `visit(node, worker)` for each of the nodes, and for children before their parents.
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

/// The chance that both systems show an observation, going by the counts.
inline double both_probability(const Totals& seen, const Totals& visits) {
  if (seen[0] == 0 || seen[1] == 0) return 0;
  return as_double(seen[0]) * as_double(seen[1]) / (as_double(visits[0]) * as_double(visits[1]));
}

}  // namespace tracegap
