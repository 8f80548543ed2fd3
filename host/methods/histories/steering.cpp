#include "host/methods/histories/steering.hpp"

#include <algorithm>
#include <map>

namespace tracegap::histories {

void Detour::undo(Tree& tree) const {
  TreePolicy::Scratch scratch;
  for (const auto& [node, chances] : choices) tree.policy().set(node, chances, scratch);
}

Detour steer(Tree& tree, std::span<const Destination> destinations, const Route& route) {
  struct Traffic {
    std::vector<double> by_action;
    double steered = 0;
  };
  // The map gives parents before their children.
  std::map<NodeId, Traffic> on_the_way;
  const auto send = [&](EdgeId edge, double share) {
    Traffic& traffic = on_the_way[tree.node_of(edge)];
    traffic.by_action.resize(tree.spec().actions);
    traffic.by_action[tree.action_of(edge)] += share;
    traffic.steered += share;
  };
  for (const auto& [edge, share] : destinations) send(edge, share);
  for (auto at = on_the_way.end(); at != on_the_way.begin() && (--at)->first != kRoot;)
    send(tree.node(at->first).parent_edge, at->second.steered);
  for (const EdgeId edge : route.edges) send(edge, route.share);

  Detour detour;
  TreePolicy::Scratch scratch;
  for (auto& [node, traffic] : on_the_way) {
    const EdgeId parent_edge = tree.node(node).parent_edge;
    const double arriving =
        node == kRoot
            ? 1
            : on_the_way.at(tree.node_of(parent_edge)).by_action[tree.action_of(parent_edge)];
    const double ordinary = std::max(arriving - traffic.steered, 0.0);
    detour.choices.push_back({node, tree.policy().probabilities(node)});
    for (u32 action = 0; action < tree.spec().actions; ++action)
      traffic.by_action[action] += ordinary * detour.choices.back().chances[action];
    tree.policy().set(node, traffic.by_action, scratch);
  }
  return detour;
}

}  // namespace tracegap::histories
