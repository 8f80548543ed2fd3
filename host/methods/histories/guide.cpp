#include "host/methods/histories/guide.hpp"

#include <algorithm>
#include <cmath>

#include "host/methods/histories/findings.hpp"
#include "host/methods/histories/fresh_counts.hpp"
#include "host/stats/tally.hpp"

namespace tracegap::histories {
namespace {

/// Below 1, so that an outcome whose chance has underflowed cannot take all of the wealth.
constexpr double kFaithInModels = 1 - 1e-6;

}  // namespace

Guide::Guide(const ExactTree& known, Tree& tree, const EdgeSummaries& summaries,
             const kernels::Workers& workers)
    : known_(known), summaries_(summaries), workers_(workers), actions_(tree.spec().actions) {
  for (u32 done = 0; done < tree.node_count();) {
    const kernels::IndexRange<NodeId> level = tree.nodes(done);
    plant_children(tree, level);
    done = level.last;
  }
  const auto best_edge = [&](NodeId node) {
    return tree.edge(node, known.nodes()[twins_[node]].best[ExactTree::kEvidence]);
  };
  route_.push_back(best_edge(kRoot));
  for (std::size_t i = 0; i < route_.size(); ++i) {
    tree.for_each_branch(route_[i], [&](const Branch& branch) {
      if (branch.child != kNoChild) route_.push_back(best_edge(branch.child));
    });
  }
}

void Guide::plant_children(Tree& tree, kernels::IndexRange<NodeId> parents) {
  std::vector<kernels::NovelCount> slots;
  std::vector<BranchId> branches;
  for (const NodeId node : parents) {
    for (const EdgeId edge : tree.edges_of(node)) {
      for (const ExactTree::Outcome& outcome : known_.outcomes(choice_at(edge))) {
        if (outcome.child == 0 || known_.worth(ExactTree::kEvidence, outcome.child) == 0) continue;
        // A count of nothing makes the slot that a child needs.
        slots.push_back({edge.value, outcome.observation, {}});
        branches.push_back({edge, outcome.observation});
      }
    }
  }
  tree.add(slots, workers_);
  tree.add_children(branches, workers_);
  for (const NodeId child : tree.nodes(parents.last)) {
    const TreeShape::Node& step = tree.node(child);
    twins_.push_back(known_.find(choice_at(step.parent_edge), step.observation)->child);
  }
}

std::vector<KnownEdge> Guide::known_edges() const {
  std::vector<KnownEdge> edges;
  for (const EdgeId edge : planted_edges())
    edges.push_back({choice_at(edge).reward, choice_at(edge).worth[ExactTree::kDivergence]});
  return edges;
}

// The e-value of `BettingTest`, with the true chances for its guesses.
double Guide::update(const RoundData& round) {
  for (const EdgeId edge : round.edges) {
    if (edge.value >= planted_edges().last) break;
    if (choice_at(edge).reward == 0) continue;
    const Totals fresh = fresh_visits(round.tree, edge, round.counts);
    if (fresh[0] == 0 || fresh[1] == 0) continue;
    const double first_share = as_double(fresh[0]) / as_double(fresh[0] + fresh[1]);
    for_each_fresh(round.tree, edge, round.counts, [&](u32 observation, const auto& count) {
      const auto* outcome = known_.find(choice_at(edge), observation);
      if (outcome == nullptr) return;
      const auto [p1, p2] = outcome->chances;
      log_wealth_ += stats::log_tilted_payoff(
          count[0], count[1], first_share, kFaithInModels * stats::tilt_for(p1, p2, first_share));
    });
  }
  return log_wealth_;
}

std::optional<Finding> Guide::finding(const CountedTree& tree, const SystemPair& systems) const {
  std::vector<Lead> leads;
  for (const EdgeId edge : planted_edges()) {
    if (choice_at(edge).reward == 0) continue;
    const auto gap = [](const ExactTree::Outcome& each) {
      return std::abs(each.chances[0] - each.chances[1]);
    };
    const auto widest = std::ranges::max(known_.outcomes(choice_at(edge)), {}, gap);
    const ExactTree::Node& node = known_.nodes()[twins_[tree.node_of(edge)]];
    // Of equals, the shortest.
    const double weight = node.reach[0] * node.reach[1] * (1 - 1e-6 * node.depth);
    leads.push_back({{edge, widest.observation}, weight * gap(widest) * gap(widest)});
  }
  return find_witness(tree, systems, summaries_, workers_, std::move(leads));
}

}  // namespace tracegap::histories
