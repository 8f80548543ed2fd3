// Helpers for passes over the whole tree.
#pragma once

#include <vector>

#include "host/estimate/tree.hpp"

namespace tracegap::estimate {

/// Calls `visit(node, found)` for every node, in parallel. Returns what the calls appended to
/// `found`, in the order of the nodes, so that the result does not depend on the threads.
template <class Found, class Visit>
std::vector<Found> gather_from_nodes(const Tree& tree, const kernels::Workers& workers,
                                     Visit visit) {
  std::vector<std::vector<Found>> by_task(tree.nodes() / kTaskNodes + 1);
  workers.for_ranges(tree.nodes(), kTaskNodes,
                     [&](std::size_t begin, std::size_t end, std::size_t) {
                       std::vector<Found> found;
                       for (auto node = static_cast<u32>(begin); node < end; ++node)
                         visit(node, found);
                       by_task[begin / kTaskNodes] = std::move(found);
                     });
  std::vector<Found> all;
  for (const std::vector<Found>& found : by_task) all.insert(all.end(), found.begin(), found.end());
  return all;
}

/// The chance that both systems show an observation, going by the counts.
inline double both_probability(const Totals& seen, const Totals& visits) {
  if (seen[0] == 0 || seen[1] == 0) return 0;
  return as_double(seen[0]) * as_double(seen[1]) / (as_double(visits[0]) * as_double(visits[1]));
}

/// What each node's value is multiplied by on its way to the root.
inline std::vector<double> node_weights(const Tree& tree, double gamma) {
  std::vector<double> weights(tree.nodes(), 1);
  for (u32 node = 1; node < tree.nodes(); ++node) {
    const Node& child = tree.node(node);
    const Branch branch = tree.find(child.parent_edge, child.observation).value_or(Branch{});
    weights[node] = weights[tree.node_of(child.parent_edge)] * gamma *
                    both_probability(branch.seen, tree.visits(child.parent_edge));
  }
  return weights;
}

}  // namespace tracegap::estimate
