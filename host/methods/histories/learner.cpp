#include "host/methods/histories/learner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/core/heuristic.hpp"
#include "host/methods/tree/passes.hpp"

namespace tracegap::histories {
namespace {

Heuristic cautious_ranks{"learner", "caution"};
Heuristic action_votes{"learner", "votes"};
Heuristic known_values{"learner", "known-values"};

/// Actions are ranked by their value less this many standard errors. Among thousands of thinly
/// tried paths, the one with the highest plain value is nearly always a fluke.
constexpr double kCaution = 2;
/// Keeps every action's counts growing, so that a wrong favourite is found out.
constexpr double kLeastUniformShare = 0.1;
/// A node with a visit for every so many episodes is busy.
constexpr u64 kEpisodesPerBusyVisit = 200;
/// The weight that all votes together add, against 1 for each action without them.
constexpr double kVoteWeight = 2;
/// Past so many sums, different last steps share their votes.
constexpr u64 kMostVoteSums = 1 << 16;
/// An action may have a better future than has been found, by about the root's value over this.
constexpr double kValuePerDoubt = 10;
/// Keeps two values that are both certain from 0/0.
constexpr double kLeastVariance = 1e-60;

}  // namespace

Learner::Learner(Tree& tree, double gamma, std::span<const KnownEdge> known)
    : tree_(tree), known_(known.first(known_values ? known.size() : 0)), summaries_(gamma) {
  const u64 actions = tree.spec().actions;
  votes_.resize(actions *
                std::min(actions * tree.spec().observations, kMostVoteSums / actions + 1));
  // A node that no episode reaches is never backed up.
  values_.resize(tree.node_count());
  for (EdgeId edge; edge.value < known_.size(); ++edge.value) {
    ActionValue& best = values_[tree.node_of(edge)];
    const double value = known_[edge.value].value;
    if (value > best.value) best = {value, 0, tree.action_of(edge)};
  }
}

void Learner::update(u64 episodes, u64 budget, const kernels::Workers& workers) {
  values_.resize(tree_.node_count());
  visits_.resize(tree_.node_count());
  summaries_.update(tree_, workers);
  // Exploring starts uniform and narrows. An early favourite would otherwise be the only action
  // whose subtree is ever learned, and so stay the favourite.
  const double left = 1 - as_double(episodes) / as_double(budget);
  std::optional<double> uniform_share;
  if (episodes < budget) uniform_share = std::lerp(kLeastUniformShare, 1.0, left * left);

  // Busy nodes are few, and are backed up every round. The many quiet ones wait until their counts
  // have grown by half, or until the end.
  const auto find_due = [&](NodeId node, std::vector<NodeId>& found) {
    const u64 visits = tree_.node_visits(node);
    const u64 before = uniform_share ? visits_[node] : 0;
    if (visits <= before || visits < std::min(episodes / kEpisodesPerBusyVisit, before * 3 / 2))
      return;
    visits_[node] = visits;
    found.push_back(node);
  };
  const std::vector<NodeId> due =
      uniform_share ? gather<NodeId>(summaries_.changed_nodes(), workers, find_due)
                    : gather<NodeId>(tree_.nodes(), workers, find_due);
  std::vector<ActionValue> before(due.size());
  std::ranges::transform(due, before.begin(), [&](NodeId node) { return values_[node]; });
  for_nodes_upwards(tree_, due, workers, [&](NodeId node) { back_up(node, uniform_share); });
  for (std::size_t i = 0; action_votes && i < due.size(); ++i) {
    if (due[i] == kRoot) continue;
    const std::span<double> votes = votes_at(due[i]);
    votes[before[i].action] = std::max(votes[before[i].action] - before[i].lead, 0.0);
    votes[values_[due[i]].action] += values_[due[i]].lead;
  }
}

std::span<double> Learner::votes_at(NodeId node) {
  const u32 actions = tree_.spec().actions;
  const auto [action, observation] = tree_.last_step(node);
  return std::span(votes_).subspan((u64{observation} * actions + action) * actions % votes_.size(),
                                   actions);
}

Learner::ActionValue Learner::judge(EdgeId edge) const {
  const EdgeSummary& summary = summaries_[edge];
  const bool is_known = edge.value < known_.size();
  ActionValue judged{is_known ? known_[edge.value].reward : summary.reward,
                     is_known ? 0 : summary.variance, tree_.action_of(edge)};
  if (summary.has_children) {
    for (const SlotId slot : tree_.slots_of(edge)) {
      const NodeId child = tree_.child_at(slot);
      if (child == kNoChild) continue;
      const double weight = summaries_.step_weight(child);
      judged.value += weight * values_[child].value;
      judged.variance += weight * weight * values_[child].variance;
    }
  }
  if (!is_known) return judged;
  // Caution need not go below what is certain.
  judged.value = std::max(judged.value, known_[edge.value].value);
  const double doubt = (judged.value - known_[edge.value].value) / kCaution;
  judged.variance = std::min(judged.variance, doubt * doubt);
  return judged;
}

/// Without a share, exploring is over and the policy is left alone.
void Learner::back_up(NodeId node, std::optional<double> uniform_share) {
  thread_local std::pair<std::vector<ActionValue>, std::vector<double>> scratch;
  auto& [actions, weights] = scratch;
  actions.clear();
  for (const EdgeId edge : tree_.choices(node)) actions.push_back(judge(edge));
  const auto surely = [](const ActionValue& each) {
    return each.value - (cautious_ranks ? kCaution : 0) * std::sqrt(each.variance);
  };
  ActionValue& best = values_[node] = std::ranges::max(actions, {}, surely);
  if (!uniform_share || actions.size() == 1) return;
  double lead = surely(best);
  for (const ActionValue& each : actions) lead -= each.value / as_double(actions.size());
  best.lead = static_cast<float>(std::max(lead, 0.0));
  const auto votes = node != kRoot && best.value <= 0 ? votes_at(node) : std::span<double>();
  const double all_votes = std::accumulate(votes.begin(), votes.end(), 0.0);

  // An action's share falls with its distance below the best in standard errors, but never to
  // nothing.
  const double doubt = root().value / kValuePerDoubt;
  weights.clear();
  double total = 0;
  for (const ActionValue& each : actions) {
    const double gap = std::max(best.value - each.value, 0.0);
    const double variance = best.variance + each.variance + doubt * doubt + kLeastVariance;
    const double boost =
        all_votes > 0 ? kVoteWeight * as_double(votes.size()) * votes[each.action] / all_votes : 0;
    total += weights.emplace_back(variance / (variance + gap * gap) * (1 + boost));
  }
  for (double& weight : weights)
    weight = (1 - *uniform_share) * weight / total + *uniform_share / as_double(weights.size());
  tree_.policy().set(node, weights);
}

}  // namespace tracegap::histories
