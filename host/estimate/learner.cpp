#include "host/estimate/learner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/estimate/reward.hpp"

namespace tracegap::estimate {
namespace {

/// A reward this many null standard errors above 0 is taken at face value.
constexpr double kUnmistakable = 8;
/// Actions are ranked by their value less this many standard errors. Among thousands of thinly
/// tried paths, the one with the highest plain value is nearly always a fluke.
constexpr double kCaution = 2;
constexpr double kLeastUniformShare = 0.1;

}  // namespace

struct alignas(64) Learner::Scratch {
  std::vector<Belief> actions;
  std::vector<double> weights;
  Tree::PolicyScratch policy;
};

void Learner::update(Tree& tree, u64 episodes, u64 budget, const kernels::Workers& workers) {
  beliefs_.resize(tree.nodes());
  reviews_.resize(tree.nodes());
  replies_.reset(tree);
  for (u32 node = 0; node < tree.nodes(); ++node)
    replies_.vote(node, beliefs_[node].action, reviews_[node].lead);
  prior_ = std::max(scale_ / 10, 3 / static_cast<double>(episodes));
  // Exploring starts uniform and narrows. An early favourite would otherwise be the only action
  // whose subtree is ever learned, and so stay the favourite.
  const double left = 1 - static_cast<double>(episodes) / static_cast<double>(budget);
  uniform_share_ = kLeastUniformShare + (1 - kLeastUniformShare) * left * left;

  // Busy nodes are few, and are backed up every round. The many quiet ones wait until their counts
  // have grown by half, or until the end.
  const u64 busy = episodes / 200;
  const auto is_due = [&](u64 visits, u64 before) {
    if (episodes == budget) return visits > 0;
    return visits > before && (visits >= busy || visits >= before + before / 2);
  };
  std::vector<Scratch> scratch(workers.size());
  for (auto level = tree.levels().rbegin(); level != tree.levels().rend(); ++level) {
    workers.for_ranges(level->size(), kTaskNodes,
                       [&](std::size_t begin, std::size_t end, std::size_t worker) {
                         for (const u32 node : std::span(*level).subspan(begin, end - begin)) {
                           Review& review = reviews_[node];
                           const u64 visits = tree.node_visits(node);
                           review.fresh = is_due(visits, review.visits);
                           if (!review.fresh) continue;
                           review.visits = visits;
                           update_node(tree, node, scratch[worker]);
                         }
                       });
  }
  scale_ = std::clamp(root_value(), scale_ / 1.5, scale_ * 1.5);
}

Learner::Belief Learner::judge_action(const Tree& tree, u32 node, u32 action) const {
  const u32 edge = tree.edge(node, action);
  const u32 steps_left = tree.shape().horizon - tree.node(node).depth;
  const double prior_variance = prior_ * prior_;
  if (!has_clones(tree.visits(edge))) return {0, prior_variance * steps_left, action};

  RewardSums sums(tree.visits(edge));
  const Belief untried{0, prior_variance * (steps_left - 1), 0};
  Belief future{0, 0, action};
  tree.for_each_branch(edge, [&](const Branch& branch) {
    const auto [p1, p2] = sums.add(branch.seen);
    const double weight = gamma_ * p1 * p2;
    const Belief& next = branch.child != kNoChild && reviews_[branch.child].visits != 0
                             ? beliefs_[branch.child]
                             : untried;
    future.value += weight * next.value;
    future.variance += weight * weight * next.variance;
  });

  // The floor keeps deterministic systems from 0/0.
  const double null_variance =
      std::max(sums.null_variance(), sums.resolution() * sums.resolution() / 2);
  const double variance = null_variance + sums.signal_variance();
  const double reward = sums.reward();
  const bool unmistakable = reward > kUnmistakable * std::sqrt(null_variance);
  const double expected = unmistakable ? std::max(prior_variance, reward * reward) : prior_variance;
  const double trust = expected / (expected + variance);
  return {trust * reward + future.value, trust * variance + future.variance, action};
}

void Learner::update_node(Tree& tree, u32 node, Scratch& scratch) {
  if (const auto forced = tree.forced_action(node)) {
    beliefs_[node] = judge_action(tree, node, *forced);
    return;
  }
  const u32 actions = tree.shape().actions;
  scratch.actions.resize(actions);
  scratch.weights.resize(actions);
  for (u32 action = 0; action < actions; ++action) {
    scratch.actions[action] = judge_action(tree, node, action);
  }
  const Belief best = std::ranges::max(scratch.actions, {}, [](const Belief& belief) {
    return belief.value - kCaution * std::sqrt(belief.variance);
  });
  beliefs_[node] = best;
  double mean_value = 0;
  for (const Belief& belief : scratch.actions) mean_value += belief.value / actions;
  reviews_[node].lead =
      std::max(best.value - kCaution * std::sqrt(best.variance) - mean_value, 0.0);

  // Where nothing has been found yet, lean towards the actions that did well in like situations.
  const std::span<const double> votes = replies_.votes(node);
  const double all_votes = std::accumulate(votes.begin(), votes.end(), 0.0);
  const double boost_per_vote = all_votes > 0 && best.value <= 0 ? 2.0 * actions / all_votes : 0;

  // An action's share falls with its distance below the best in standard errors, but never to
  // nothing.
  double total = 0;
  for (const Belief& belief : scratch.actions) {
    const double gap = std::max(best.value - belief.value, 0.0);
    const double variance = best.variance + belief.variance;
    total += scratch.weights[belief.action] =
        variance / (variance + gap * gap) * (1 + boost_per_vote * votes[belief.action]);
  }
  for (double& weight : scratch.weights) {
    weight = (1 - uniform_share_) * weight / total + uniform_share_ / actions;
  }
  tree.set_policy(node, scratch.weights, scratch.policy);
}

}  // namespace tracegap::estimate
