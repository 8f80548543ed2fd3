#include "host/methods/recorded/support.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "host/systems/logs/dictionary.hpp"

namespace tracegap::recorded {

void Support::add_edge(u32 node, u32 level, u32 action, std::span<const Branch> branches) {
  edges_.push_back(
      {node, level, action, static_cast<u32>(branches_.size()), static_cast<u32>(branches.size())});
  branches_.insert(branches_.end(), branches.begin(), branches.end());
}

Support::Sample Support::sample_at(const Edge& edge, Half half,
                                   const std::vector<stats::TesterValue>& values) const {
  std::array<double, 2> totals{};
  for (const Branch& branch : branches_of(edge)) {
    for (u32 side = 0; side < 2; ++side) totals[side] += branch.shown[half][side];
  }
  Sample sample{totals, reset_step_ && edge.level == 0 ? 1 : gamma_};
  if (model_side_) {
    totals[*model_side_] = 1;
    sample.draws[*model_side_] = std::numeric_limits<double>::infinity();
  }
  if (std::ranges::min(sample.draws) < 2) return {};
  for (const auto& [seen, shown, child] : branches_of(edge)) {
    sample.outcomes.push_back({{shown[half][0] / totals[0], shown[half][1] / totals[1]},
                               child == kNoNode ? stats::TesterValue{} : values[child]});
  }
  return sample;
}

std::vector<const Support::Edge*> Support::choose() const {
  std::vector<const Edge*> chosen(node_count_);
  std::vector<stats::TesterValue> values(node_count_);
  for (auto edge = edges_.rbegin(); edge != edges_.rend(); ++edge) {
    const auto [draws, discount, outcomes] = sample_at(*edge, kChoosing, values);
    if (outcomes.empty()) continue;
    stats::StepReward reward{draws};
    double value = 0;
    for (const auto& [rates, later] : outcomes) {
      reward.add(rates[0], rates[1]);
      value += discount * rates[0] * rates[1] * later.mean;
    }
    // A reward counts only as far as it stands out from its noise.
    value += std::max(reward.mean() - std::sqrt(reward.variance()), 0.0);
    if (value <= values[edge->node].mean) continue;
    values[edge->node].mean = value;
    chosen[edge->node] = &*edge;
  }
  return chosen;
}

Policy Support::policy_of(const std::vector<const Edge*>& chosen,
                          const TokenEncoding& terms) const {
  Policy policy;
  policy.actions = terms.actions.names();
  policy.begins_at_reset = reset_step_;
  logs::Dictionary names;
  std::vector<const Edge*> queue{chosen[0]};
  for (std::size_t i = 0; i < queue.size(); ++i) {
    const Edge* edge = queue[i];
    Policy::Node& node = policy.nodes.emplace_back(Policy::Node{0, {}});
    if (edge == nullptr) break;
    node.action = edge->action;
    for (const Branch& branch : branches_of(*edge)) {
      if (branch.child == kNoNode || chosen[branch.child] == nullptr) continue;
      node.next.push_back({names.intern(terms.name(branch.seen, edge->level)), queue.size()});
      queue.push_back(chosen[branch.child]);
    }
  }
  for (u32 i = 0; i < names.size(); ++i) policy.observations.emplace_back(names[i]);
  return policy;
}

void Support::conclude(const TokenEncoding& terms, const RecordedSettings& settings,
                       Comparison& result) const {
  const std::vector<const Edge*> chosen = choose();
  const stats::ValueEstimator estimator(settings.alpha);
  std::vector<stats::TesterValue> values(node_count_);
  for (u32 node = node_count_; node-- > 0;) {
    if (chosen[node] == nullptr) continue;
    const auto [draws, discount, outcomes] = sample_at(*chosen[node], kMeasuring, values);
    if (!outcomes.empty()) values[node] = estimator.back_up(draws, discount, outcomes);
  }
  result.estimate = estimator.interval(values[0]);
  if (result.verdict != Verdict::kDifferent) result.estimate->low = 0;
  result.policy = policy_of(chosen, terms);
  result.policy.horizon = settings.horizon;
  result.policy.gamma = gamma_;
}

}  // namespace tracegap::recorded
