#include "host/methods/tree/tree_policy.hpp"

#include <algorithm>

namespace tracegap {

TreePolicy::TreePolicy(const TreeShape& shape, const u32& clock)
    : shape_(shape), clock_(clock), uniform_(shape.spec().actions) {
  std::vector<WeightedOutcome> actions(uniform_.size());
  for (u32 action = 0; action < actions.size(); ++action) {
    actions[action] = {{action, 0}, 1};
    column_starts_.push_back(column_start(action + 1, actions.size()));
  }
  AliasBuilder().build(actions, uniform_);
  fit();
  start(kRoot);
}

void TreePolicy::fit() {
  choices_.resize(shape_.edge_count());
  changed_at_.resize(shape_.node_count());
}

std::span<kernels::Column> TreePolicy::columns_of(NodeId node) {
  changed_at_[node] = clock_;
  return {&choices_[shape_.edge(node, 0)], uniform_.size()};
}

void TreePolicy::start(NodeId node) {
  if (const auto action = shape_.forced_action(node)) {
    std::ranges::fill(columns_of(node), kernels::Column{0, *action << 16 | *action, 0, 0});
  } else {
    std::ranges::copy(uniform_, columns_of(node).begin());
  }
  follow_rows(node);
}

void TreePolicy::follow_rows(NodeId node) {
  for (kernels::Column& column : columns_of(node)) {
    column.own_target = shape_.row_of(shape_.edge(node, column.labels & 0xffff));
    column.alias_target = shape_.row_of(shape_.edge(node, column.labels >> 16));
  }
}

void TreePolicy::set(NodeId node, std::span<const double> weights) {
  TRACEGAP_EXPECT(weights.size() == uniform_.size());
  thread_local std::pair<AliasBuilder, std::vector<WeightedOutcome>> scratch;
  auto& [builder, outcomes] = scratch;
  outcomes.resize(weights.size());
  for (u32 action = 0; action < weights.size(); ++action)
    outcomes[action] = {{action, shape_.row_of(shape_.edge(node, action))}, weights[action]};
  builder.build(outcomes, columns_of(node));
}

void TreePolicy::count_words(NodeId node, std::vector<u64>& words) const {
  words.assign(uniform_.size(), 0);
  for (u32 i = 0; i < uniform_.size(); ++i) {
    const kernels::Column& column = choices_[shape_.edge(node, i)];
    const u64 all = column_starts_[i + 1] - column_starts_[i];
    const u64 own = std::min<u64>(all, column.threshold - static_cast<u32>(column_starts_[i]));
    words[column.labels & 0xffff] += own;
    words[column.labels >> 16] += all - own;
  }
}

std::vector<double> TreePolicy::probabilities(NodeId node) const {
  std::vector<u64> words;
  count_words(node, words);
  std::vector<double> chances(words.begin(), words.end());
  for (double& chance : chances) chance *= 0x1p-32;
  return chances;
}

}  // namespace tracegap
