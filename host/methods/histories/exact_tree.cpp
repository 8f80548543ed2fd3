#include "host/methods/histories/exact_tree.hpp"

#include <algorithm>

#include "host/belief/search/search.hpp"
#include "host/systems/model/accumulator.hpp"

namespace tracegap::histories {
namespace {

/// Rounding leaves equivalent models with rewards far below this.
constexpr double kLeastTrueReward = 1e-22;

}  // namespace

ExactTree::ExactTree(const Predictors& models, std::span<const std::vector<Policy::Node>> testers,
                     double gamma, double least_reach)
    : actions_(static_cast<u32>(models.pair().actions.size())) {
  expand(models, {0, {1, 1}}, models.starts());
  for (const std::vector<Policy::Node>& tester : testers) add(models, tester, least_reach);
  for (auto node = static_cast<u32>(nodes_.size()); node-- > 0;) back_up(node, gamma);
}

const ExactTree::Outcome* ExactTree::find(const Choice& choice, u32 observation) const {
  const std::span<const Outcome> all = outcomes(choice);
  const auto found = std::ranges::lower_bound(all, observation, {}, &Outcome::observation);
  return found != all.end() && found->observation == observation ? &*found : nullptr;
}

void ExactTree::add(const Predictors& models, std::span<const Policy::Node> tester,
                    double least_reach) {
  struct Stop {
    const Policy::Node* step;
    u32 node;
    std::array<Belief, 2> beliefs;
    std::size_t branches_taken = 0;
  };
  std::vector<Stop> path{{tester.data(), 0, models.starts()}};
  while (!path.empty()) {
    Stop& here = path.back();
    if (here.branches_taken == here.step->next.size()) {
      path.pop_back();
      continue;
    }
    const Policy::Branch branch = here.step->next[here.branches_taken++];
    const auto action = static_cast<u32>(here.step->action);
    const Outcome* outcome = find(choice(here.node, action), static_cast<u32>(branch.observation));
    if (outcome == nullptr) continue;
    const Node& parent = nodes_[here.node];
    const Node child{
        parent.depth + 1,
        {parent.reach[0] * outcome->chances[0], parent.reach[1] * outcome->chances[1]}};
    if (std::ranges::min(child.reach) < least_reach) continue;
    Stop next{&tester[branch.node], outcome->child, {}};
    for (std::size_t side = 0; side < 2; ++side) {
      models[side].advance_unsorted(here.beliefs[side], action, outcome->observation,
                                    next.beliefs[side]);
    }
    if (next.node == 0) {
      next.node = static_cast<u32>(nodes_.size());
      outcomes_[static_cast<std::size_t>(outcome - outcomes_.data())].child = next.node;
      expand(models, child, next.beliefs);
    }
    path.push_back(std::move(next));
  }
}

void ExactTree::expand(const Predictors& models, const Node& node,
                       const std::array<Belief, 2>& beliefs) {
  const belief::Scorer evidence =
      belief::scorer_for(models.pair(), belief::Objective::kEvidence, 1);
  const double odds = node.reach[0] / node.reach[1];
  const u32 choices = nodes_.empty() && models.pair().reset_step ? 1 : actions_;
  ChancePair chances;
  for (u32 action = 0; action < actions_; ++action) {
    Choice& added = choices_.emplace_back(Choice{static_cast<u32>(outcomes_.size()), 0, 0, {}});
    if (action >= choices) continue;
    for (std::size_t side = 0; side < 2; ++side)
      models[side].predict(beliefs[side], action, chances[side]);
    for_each_of_either(chances[0], chances[1], [&](u32 observation, double p1, double p2) {
      outcomes_.push_back({observation, 0, {p1, p2}});
      ++added.outcomes;
      const double reward = belief::Scorer::divergence(p1, p2, 1).reward;
      if (reward < kLeastTrueReward) return;
      added.worth[kDivergence] = added.reward += reward;
      added.worth[kEvidence] +=
          std::ranges::min(node.reach) * evidence.term(p1, p2, odds, node.depth).reward;
    });
  }
  nodes_.push_back(node);
}

void ExactTree::back_up(u32 node, double gamma) {
  for (u32 action = 0; action < actions_; ++action) {
    Choice& taken = choices_[std::size_t{node} * actions_ + action];
    for (const auto& [observation, child, chances] : outcomes(taken)) {
      if (child == 0) continue;
      taken.worth[kDivergence] += gamma * chances[0] * chances[1] * worth(kDivergence, child);
      taken.worth[kEvidence] += worth(kEvidence, child);
    }
    for (const Aim aim : {kDivergence, kEvidence}) {
      u32& best = nodes_[node].best[aim];
      if (taken.worth[aim] > choice(node, best).worth[aim]) best = action;
    }
  }
}

}  // namespace tracegap::histories
