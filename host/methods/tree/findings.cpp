#include "host/methods/tree/findings.hpp"

#include <algorithm>

#include "host/systems/model/accumulator.hpp"

namespace tracegap {

bool separates(const Witness& witness) {
  return separated(witness.p_first, witness.p_second);
}

ChancePair chances_at(EdgeId edge, const Tree& tree, const SystemPair& systems) {
  if (auto exact = systems.chances_after(tree.history(tree.node_of(edge)), tree.action_of(edge)))
    return std::move(*exact);
  ChancePair rates;
  for (std::size_t side = 0; side < 2; ++side) {
    tree.for_each_branch(edge, [&](const Branch& branch) {
      if (branch.seen[side] == 0) return;
      rates[side].push_back(
          {branch.observation, as_double(branch.seen[side]) / as_double(tree.visits(edge)[side])});
    });
    consolidate(rates[side]);
  }
  return rates;
}

namespace {

Finding describe(EdgeId edge, const ChancePair& chances, const TreeShape& tree,
                 const Alphabet& alphabet) {
  Finding finding{alphabet.spell(tree.history(tree.node_of(edge))), {}, std::nullopt};
  const bool at_reset = alphabet.reset_step && finding.test.empty();
  finding.test.push_back({at_reset ? "" : alphabet.actions[tree.action_of(edge)], ""});
  for_each_of_either(chances[0], chances[1], [&](u32 observation, double first, double second) {
    finding.chances.push_back({alphabet.observations[observation], first, second});
  });
  return finding;
}

}  // namespace

Finding finding_at(EdgeId edge, const Tree& tree, const SystemPair& systems) {
  return describe(edge, chances_at(edge, tree, systems), tree, systems.alphabet());
}

Finding finding_at(const BranchId& branch, const Tree& tree, const SystemPair& systems) {
  const ChancePair chances = chances_at(branch.edge, tree, systems);
  Finding finding = describe(branch.edge, chances, tree, systems.alphabet());
  std::vector<IndexedStep> trace = tree.history(tree.node_of(branch.edge));
  trace.push_back({tree.action_of(branch.edge), branch.observation});
  finding.witness = make_witness(systems.alphabet(), trace, chances);
  return finding;
}

std::vector<EdgeId> edges_taken(const Tree& tree, const ChooseEdge& tester) {
  std::vector edges{tester(kRoot).value_or(EdgeId())};
  for (std::size_t i = 0; i < edges.size(); ++i) {
    tree.for_each_branch(edges[i], [&](const Branch& branch) {
      if (branch.child == kNoChild) return;
      if (const auto edge = tester(branch.child)) edges.push_back(*edge);
    });
  }
  return edges;
}

void fill_policy(const Tree& tree, const ChooseEdge& tester, const Alphabet& alphabet,
                 const TreeSettings& settings, Comparison& result) {
  result.policy = {alphabet.actions, alphabet.observations, {},
                   settings.horizon, settings.gamma,        alphabet.reset_step};
  std::vector<Policy::Node>& nodes = result.policy.nodes;
  const std::vector<EdgeId> edges = edges_taken(tree, tester);
  for (std::size_t parent = 0; const EdgeId edge : edges) {
    const NodeId node = tree.node_of(edge);
    if (node != kRoot) {
      while (edges[parent] != tree.node(node).parent_edge) ++parent;
      nodes[parent].next.push_back({tree.node(node).observation, nodes.size()});
    }
    nodes.push_back({tree.action_of(edge), {}});
    result.details.policy_visits.push_back(tree.node_visits(node));
  }
  for (Policy::Node& node : nodes) std::ranges::sort(node.next, {}, &Policy::Branch::observation);
  const auto depth = static_cast<u32>(tree.levels().size() - (alphabet.reset_step ? 1 : 0));
  result.search = {tree.node_count(), depth, 1, tree.memory_limited()};
}

void fill_details(const Tree& tree, const Finding& finding, Details& details) {
  for (const NodeId node : tree.nodes()) {
    const u64 visits = tree.node_visits(node);
    ++details.visits[visits < 10 ? 0 : visits < 100 ? 1 : visits < 1000 ? 2 : 3];
  }
  details.test = finding.test;
  details.chances = finding.chances;
}

}  // namespace tracegap
