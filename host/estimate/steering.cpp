#include "host/estimate/steering.hpp"

#include <map>
#include <vector>

namespace tracegap::estimate {

void steer(Tree& tree, std::span<const Destination> destinations) {
  struct Traffic {
    std::vector<double> steered;   ///< By action.
    std::vector<double> ordinary;  ///< By action.
  };
  std::map<NodeId, Traffic> on_the_way;
  double ordinary_share = 1;
  for (const auto& [destination, share] : destinations) {
    ordinary_share -= share;
    for (EdgeId edge = destination;; edge = tree.node(tree.node_of(edge)).parent_edge) {
      std::vector<double>& steered = on_the_way[tree.node_of(edge)].steered;
      steered.resize(tree.spec().actions);
      steered[tree.action_of(edge)] += share;
      if (tree.node_of(edge) == kRoot) break;
    }
  }

  // The map gives parents before their children.
  TreePolicy::Scratch scratch;
  for (auto& [node, traffic] : on_the_way) {
    const EdgeId parent_edge = tree.node(node).parent_edge;
    const double arriving =
        node == kRoot
            ? ordinary_share
            : on_the_way.at(tree.node_of(parent_edge)).ordinary[tree.action_of(parent_edge)];
    traffic.ordinary = tree.policy().probabilities(node);
    for (u32 action = 0; action < tree.spec().actions; ++action) {
      traffic.steered[action] += traffic.ordinary[action] *= arriving;
    }
    tree.policy().set(node, traffic.steered, scratch);
  }
}

}  // namespace tracegap::estimate
