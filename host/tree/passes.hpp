// Helpers for passes over the whole tree.
#pragma once

#include <vector>

#include "host/tree/counted_tree.hpp"

namespace tracegap {

/// Calls `visit(node, found)` for every node, in parallel. Returns what the calls appended to
/// `found`, in the order of the nodes, so that the result does not depend on the threads.
template <class Found, class Visit>
std::vector<Found> gather_from_nodes(const TreeShape& tree, const kernels::Workers& workers,
                                     Visit visit) {
  std::vector<std::vector<Found>> by_task(tree.node_count() / kTaskNodes + 1);
  workers.for_ranges(tree.node_count(), kTaskNodes, [&](std::size_t begin, std::size_t end, auto) {
    std::vector<Found> found;
    for (auto node = static_cast<u32>(begin); node < end; ++node) visit(NodeId(node), found);
    by_task[begin / kTaskNodes] = std::move(found);
  });
  std::vector<Found> all;
  for (const std::vector<Found>& found : by_task) all.insert(all.end(), found.begin(), found.end());
  return all;
}

/// Calls `visit(node, worker)` for every node, in parallel, and for children before their parents.
template <class Visit>
void for_nodes_upwards(const TreeShape& tree, const kernels::Workers& workers, Visit visit) {
  for (auto level = tree.levels().rbegin(); level != tree.levels().rend(); ++level) {
    workers.for_ranges(level->size(), kTaskNodes,
                       [&](std::size_t begin, std::size_t end, std::size_t worker) {
                         for (std::size_t i = begin; i < end; ++i) visit((*level)[i], worker);
                       });
  }
}

/// The chance that both systems show an observation, going by the counts.
inline double both_probability(const Totals& seen, const Totals& visits) {
  if (seen[0] == 0 || seen[1] == 0) return 0;
  return as_double(seen[0]) * as_double(seen[1]) / (as_double(visits[0]) * as_double(visits[1]));
}

/// What each node's value is multiplied by on its way to the root.
inline ByNode<double> node_weights(const CountedTree& tree, double gamma) {
  ByNode<double> weights(tree.node_count(), 1);
  for (const NodeId node : tree.nodes(1)) {
    const TreeShape::Node& child = tree.node(node);
    const Branch branch = tree.find({child.parent_edge, child.observation}).value_or(Branch{});
    weights[node] = weights[tree.parent_of(node)] * gamma *
                    both_probability(branch.seen, tree.visits(child.parent_edge));
  }
  return weights;
}

}  // namespace tracegap
