#include "host/methods/recorded/support.hpp"

#include <algorithm>
#include <boost/math/distributions/normal.hpp>
#include <cmath>

#include "host/systems/logs/dictionary.hpp"

namespace tracegap::recorded {

void Support::add_edge(u32 node, u32 level, u32 action, std::span<const Branch> branches) {
  edges_.push_back(
      {node, level, action, static_cast<u32>(branches_.size()), static_cast<u32>(branches.size())});
  branches_.insert(branches_.end(), branches.begin(), branches.end());
}

// Each square is of two different draws, which makes it unbiased. Variances are by the delta
// method, with half a draw added to each outcome so that a rare one is not taken for certain.
Support::Backup Support::back_up(const Edge& edge, Half half,
                                 const std::vector<Value>& values) const {
  std::array<double, 2> draws{};
  for (const Branch& branch : branches_of(edge)) {
    for (u32 side = 0; side < 2; ++side) draws[side] += branch.shown[half][side];
  }
  std::array<double, 2> noise{};
  for (u32 side = 0; side < 2; ++side) {
    if (side == model_side_) continue;
    if (draws[side] < 2) return {};
    noise[side] = 1 / draws[side];
  }
  const double discount = reset_step_ && edge.level == 0 ? 1 : gamma_;
  Backup backup;
  Value later;
  double spread = 0;
  // By side, the first two moments of the slope of the reward, and of the whole.
  std::array<std::array<double, 4>, 2> slopes{};
  for (const Branch& branch : branches_of(edge)) {
    std::array<double, 2> p = branch.shown[half];
    for (u32 side = 0; side < 2; ++side) p[side] *= side == model_side_ ? 1 : noise[side];
    const Value child = branch.child == kNoNode ? Value{} : values[branch.child];
    const double weight = discount * p[0] * p[1];
    backup.reward.mean += (p[0] - p[1]) * (p[0] - p[1]);
    later.mean += weight * child.mean;
    later.variance += weight * weight * child.variance;
    const double pooled = (p[0] + p[1]) / 2;
    spread += std::pow(pooled * (1 - pooled), 2);
    for (u32 side = 0; side < 2; ++side) {
      if (side == model_side_) continue;
      backup.reward.mean -= p[side] * (1 - p[side]) / (draws[side] - 1);
      const double own = 2 * (p[side] - p[1 - side]);
      const double whole = own + discount * p[1 - side] * child.mean;
      const double widened = p[side] + noise[side] / 2;
      slopes[side][0] += p[side] * own;
      slopes[side][1] += widened * own * own;
      slopes[side][2] += p[side] * whole;
      slopes[side][3] += widened * whole * whole;
    }
  }
  const double curvature = 4 * spread * std::pow(noise[0] + noise[1], 2);
  backup.reward.variance = curvature;
  backup.whole = {backup.reward.mean + later.mean, curvature + later.variance};
  for (u32 side = 0; side < 2; ++side) {
    const auto& [own, own_squared, whole, whole_squared] = slopes[side];
    backup.reward.variance += noise[side] * (own_squared - own * own);
    backup.whole.variance += noise[side] * (whole_squared - whole * whole);
  }
  return backup;
}

std::vector<const Support::Edge*> Support::choose() const {
  std::vector<const Edge*> chosen(node_count_);
  std::vector<Value> values(node_count_);
  for (std::size_t i = edges_.size(); i-- > 0;) {
    const Edge& edge = edges_[i];
    const auto [reward, whole] = back_up(edge, kChoosing, values);
    // A reward counts only as far as it stands out from its noise.
    const double value =
        whole.mean - reward.mean + std::max(reward.mean - std::sqrt(reward.variance), 0.0);
    if (value <= values[edge.node].mean) continue;
    values[edge.node].mean = value;
    chosen[edge.node] = &edge;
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

void Support::conclude(const TokenEncoding& terms, const Settings& settings,
                       Comparison& result) const {
  const std::vector<const Edge*> chosen = choose();
  std::vector<Value> values(node_count_);
  for (u32 node = node_count_; node-- > 0;) {
    if (chosen[node] != nullptr) values[node] = back_up(*chosen[node], kMeasuring, values).whole;
  }
  const double errors = quantile(complement(boost::math::normal(), settings.alpha / 2));
  const double margin = errors * std::sqrt(values[0].variance);
  const auto in_range = [](double value) { return std::clamp(value, 0.0, 2.0); };
  result.estimate = {in_range(values[0].mean),
                     result.verdict == Verdict::kDifferent ? in_range(values[0].mean - margin) : 0,
                     in_range(values[0].mean + margin)};
  result.policy = policy_of(chosen, terms);
  result.policy.horizon = settings.horizon;
  result.policy.gamma = gamma_;
}

}  // namespace tracegap::recorded
