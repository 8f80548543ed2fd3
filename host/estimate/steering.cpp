#include "host/estimate/steering.hpp"

#include <map>
#include <vector>

namespace tracegap::estimate {

void steer(Tree& tree, std::span<const Destination> destinations) {
  struct Traffic {
    std::vector<double> steered;   ///< By action.
    std::vector<double> ordinary;  ///< By action.
  };
  std::map<u32, Traffic> on_the_way;
  double ordinary_share = 1;
  for (const auto& [destination, share] : destinations) {
    ordinary_share -= share;
    for (u32 edge = destination;; edge = tree.node(tree.node_of(edge)).parent_edge) {
      std::vector<double>& steered = on_the_way[tree.node_of(edge)].steered;
      steered.resize(tree.shape().actions);
      steered[tree.action_of(edge)] += share;
      if (tree.node_of(edge) == kRoot) break;
    }
  }

  // The map gives parents before their children.
  Tree::PolicyScratch scratch;
  for (auto& [node, traffic] : on_the_way) {
    const u32 parent_edge = tree.node(node).parent_edge;
    const double arriving =
        node == kRoot
            ? ordinary_share
            : on_the_way.at(tree.node_of(parent_edge)).ordinary[tree.action_of(parent_edge)];
    traffic.ordinary = tree.policy(node);
    for (u32 action = 0; action < tree.shape().actions; ++action) {
      traffic.steered[action] += traffic.ordinary[action] *= arriving;
    }
    tree.set_policy(node, traffic.steered, scratch);
  }
}

}  // namespace tracegap::estimate
