#include "host/methods/histories/learner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/methods/histories/reward.hpp"
#include "host/methods/tree/passes.hpp"

namespace tracegap::histories {
namespace {

/// A reward this many null standard errors above 0 is taken at face value.
constexpr double kUnmistakable = 8;
/// Actions are ranked by their value less this many standard errors. Among thousands of thinly
/// tried paths, the one with the highest plain value is nearly always a fluke.
constexpr double kCaution = 2;
/// Keeps every action's counts growing, so that a wrong favourite is found out.
constexpr double kLeastUniformShare = 0.1;
/// An edge is expected to hold the root's value over this, since several edges share it.
constexpr double kEdgesSharingTheValue = 10;
/// Over the episodes so far, about the least reward that they could show. No less is expected.
constexpr double kLeastVisibleReward = 3;
/// The factor by which the scale may follow the root's value in one round.
constexpr double kScaleStep = 1.5;
/// A node with a visit for every so many episodes is busy.
constexpr u64 kEpisodesPerBusyVisit = 200;
/// The weight that all votes together add, against 1 for each action without them.
constexpr double kVoteWeight = 2;
/// Keeps two values that are both certain from 0/0.
constexpr double kLeastVariance = 1e-60;

}  // namespace

struct alignas(64) Learner::Scratch {
  std::vector<ActionValue> actions;
  std::vector<double> weights;
  TreePolicy::Scratch policy;
};

void Learner::know(const TreeShape& tree, std::vector<KnownEdge> edges) {
  known_ = std::move(edges);
  // A node that no episode reaches is never backed up.
  values_.resize(tree.node_count());
  for (const EdgeId edge : tree.edges()) {
    ActionValue& best = values_[tree.node_of(edge)];
    const double value = known_[edge.value].least_value;
    if (value > best.value) best = {value, 0, tree.action_of(edge)};
  }
}

void Learner::update(Tree& tree, u64 episodes, u64 budget, const kernels::Workers& workers) {
  values_.resize(tree.node_count());
  backups_.resize(tree.node_count());
  votes_.fit(tree);
  summaries_.update(tree, workers);
  explores_ = episodes < budget;
  prior_ =
      std::max(scale_ / kEdgesSharingTheValue, kLeastVisibleReward / static_cast<double>(episodes));
  // Exploring starts uniform and narrows. An early favourite would otherwise be the only action
  // whose subtree is ever learned, and so stay the favourite.
  const double left = 1 - static_cast<double>(episodes) / static_cast<double>(budget);
  uniform_share_ = kLeastUniformShare + (1 - kLeastUniformShare) * left * left;

  // Busy nodes are few, and are backed up every round. The many quiet ones wait until their counts
  // have grown by half, or until the end.
  const u64 busy = episodes / kEpisodesPerBusyVisit;
  const auto is_due = [&](u64 visits, u64 before) {
    if (!explores_) return visits > 0;
    return visits > before && (visits >= busy || visits >= before + before / 2);
  };
  std::vector<Scratch> scratch(workers.size());
  const auto find_due = [&](NodeId node, std::vector<NodeId>& found) {
    const u64 visits = tree.node_visits(node);
    if (!is_due(visits, backups_[node].visits)) return;
    backups_[node].visits = visits;
    found.push_back(node);
  };
  const std::vector<NodeId> due =
      explores_ ? gather<NodeId>(summaries_.changed_nodes(), workers, find_due)
                : gather<NodeId>(tree.nodes(), workers, find_due);
  for_nodes_upwards(tree, due, workers, [&](NodeId node, std::size_t worker) {
    update_node(tree, node, scratch[worker]);
  });
  for (const NodeId node : due) votes_.vote(node, values_[node].action, backups_[node].lead);
  scale_ = std::clamp(root_value(), scale_ / kScaleStep, scale_ * kScaleStep);
}

Learner::ActionValue Learner::judge_action(const CountedTree& tree, NodeId node, u32 action) const {
  ActionValue judged = judge_by_counts(tree, node, action);
  const EdgeId edge = tree.edge(node, action);
  if (edge.value >= known_.size()) return judged;
  // Caution need not go below what is certain.
  const double least = known_[edge.value].least_value;
  judged.value = std::max(judged.value, least);
  const double doubt = (judged.value - least) / kCaution;
  judged.variance = std::min(judged.variance, doubt * doubt) + kLeastVariance;
  return judged;
}

Learner::ActionValue Learner::judge_by_counts(const CountedTree& tree, NodeId node,
                                              u32 action) const {
  const EdgeId edge = tree.edge(node, action);
  const u32 steps_left = tree.spec().horizon - tree.node(node).depth;
  const double prior_variance = prior_ * prior_;
  if (!has_clones(tree.visits(edge))) return {0, prior_variance * steps_left, action};

  // Every observation starts as untried, and those with a visited child are then put right.
  const EdgeSummary& summary = summaries_[edge];
  ActionValue future{0, 0, action};
  double untried = gamma_ * gamma_ * summary.both_squared;
  if (summary.has_children) {
    for (const SlotId slot : tree.slots_of(edge)) {
      const NodeId child = tree.child_at(slot);
      if (child == kNoChild || backups_[child].visits == 0) continue;
      const double weight = summaries_.step_weight(child);
      future.value += weight * values_[child].value;
      future.variance += weight * weight * values_[child].variance;
      untried -= weight * weight;
    }
  }
  future.variance += std::max(untried, 0.0) * prior_variance * (steps_left - 1);
  if (edge.value < known_.size())
    return {known_[edge.value].reward + future.value, future.variance, action};

  const double null_variance = summary.null_variance;
  const double variance = null_variance + summary.signal_variance;
  const double reward = summary.reward;
  const bool unmistakable = reward > kUnmistakable * std::sqrt(null_variance);
  const double expected = unmistakable ? std::max(prior_variance, reward * reward) : prior_variance;
  const double trust = expected / (expected + variance);
  return {trust * reward + future.value, trust * variance + future.variance, action};
}

void Learner::update_node(Tree& tree, NodeId node, Scratch& scratch) {
  if (const auto forced = tree.forced_action(node)) {
    values_[node] = judge_action(tree, node, *forced);
    return;
  }
  const u32 actions = tree.spec().actions;
  scratch.actions.resize(actions);
  scratch.weights.resize(actions);
  for (u32 action = 0; action < actions; ++action) {
    scratch.actions[action] = judge_action(tree, node, action);
  }
  const ActionValue best = std::ranges::max(scratch.actions, {}, [](const ActionValue& each) {
    return each.value - kCaution * std::sqrt(each.variance);
  });
  values_[node] = best;
  if (!explores_) return;
  double mean_value = 0;
  for (const ActionValue& each : scratch.actions) mean_value += each.value / actions;
  backups_[node].lead =
      std::max(best.value - kCaution * std::sqrt(best.variance) - mean_value, 0.0);

  // Where nothing has been found yet, lean towards the actions that did well in like situations.
  const auto votes = votes_.votes(node);
  const double all_votes = std::accumulate(votes.begin(), votes.end(), 0.0);
  const double boost_per_vote =
      all_votes > 0 && best.value <= 0 ? kVoteWeight * actions / all_votes : 0;

  // An action's share falls with its distance below the best in standard errors, but never to
  // nothing.
  double total = 0;
  for (const ActionValue& each : scratch.actions) {
    const double gap = std::max(best.value - each.value, 0.0);
    const double variance = best.variance + each.variance;
    total += scratch.weights[each.action] =
        variance / (variance + gap * gap) *
        (1 + boost_per_vote * static_cast<double>(votes[each.action]));
  }
  for (double& weight : scratch.weights) {
    weight = (1 - uniform_share_) * weight / total + uniform_share_ / actions;
  }
  tree.policy().set(node, scratch.weights, scratch.policy);
}

}  // namespace tracegap::histories
