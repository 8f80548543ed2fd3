#include "host/belief/bounds/best_tests.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "host/systems/model/accumulator.hpp"

namespace tracegap {
namespace {

/// A gap must be wider by more than rounding, so that the first of equals is kept.
constexpr double kWiderGap = 1 + 1e-9;

/// A node of the policy, and the heaviest path to it.
struct Visit {
  u32 depth;
  u32 index;
  double weight;
  std::size_t parent;
  u32 observation;
};

}  // namespace

std::vector<IndexedStep> completed(std::vector<IndexedStep> steps, u32 action,
                                   const Predictors& systems, const Scoring& scoring) {
  const ChancePair chances = systems.chances_after(steps, action);
  Weighted widest{0, -1};
  for_each_of_either(chances[0], chances[1], [&](u32 observation, double p1, double p2) {
    const bool is_forbidden = std::isinf(scoring.term(p1, p2, 1, 0).reward);
    const double gap = std::abs(p1 - p2) + (is_forbidden ? 1 : 0);
    if (gap > widest.weight * kWiderGap) widest = {observation, gap};
  });
  steps.push_back({action, widest.index});
  return steps;
}

BestTests best_tests(BeliefGraph& graph, const Predictors& systems) {
  graph.settle();
  BestTests tests;
  std::vector<Visit> visits{{0, 0, 1, 0, 0}};
  std::unordered_map<u64, std::size_t> known;
  // The weightiest test so far: the path to it, and its last action.
  Visit top{};
  u32 top_action = 0;
  double top_worth = 0;
  const auto consider = [&](const Visit& visit, u32 action, double reward) {
    if (reward < kLeastReward || visit.weight * reward <= top_worth) return;
    top = visit;
    top_action = action;
    top_worth = visit.weight * reward;
  };

  for (std::size_t i = 0; i < visits.size(); ++i) {
    const Visit visit = visits[i];
    if (visit.depth > 0 && graph.precedes_last(visit.depth - 1)) {
      tests.policy.push_back({visit.index, {}});
      continue;
    }
    const BeliefGraph::Node& node = graph.node(visit.depth, visit.index);
    Policy::Node& step = tests.policy.emplace_back(Policy::Node{node.edges[node.best].action, {}});
    consider(visit, node.edges[node.best].action, node.edges[node.best].reward);
    for (const BeliefGraph::Branch& branch : node.branches_of(node.best)) {
      if (branch.child == BeliefGraph::Branch::kUnexpanded) continue;
      const Visit next{visit.depth + 1, branch.child, visit.weight * branch.weight, i,
                       branch.observation};
      if (graph.precedes_last(visit.depth)) consider(next, branch.child, branch.upper);
      const auto [entry, fresh] =
          known.try_emplace(u64{next.depth} << 32 | next.index, visits.size());
      if (fresh) visits.push_back(next);
      if (next.weight > visits[entry->second].weight) visits[entry->second] = next;
      step.next.push_back({branch.observation, entry->second});
    }
  }

  if (top_worth > 0) {
    std::vector<IndexedStep> steps;
    for (; top.depth > 0; top = visits[top.parent]) {
      steps.push_back({static_cast<u32>(tests.policy[top.parent].action), top.observation});
    }
    std::ranges::reverse(steps);
    tests.weightiest = completed(std::move(steps), top_action, systems, graph.scoring());
  }
  return tests;
}

}  // namespace tracegap
