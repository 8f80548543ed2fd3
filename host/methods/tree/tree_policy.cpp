#include "host/methods/tree/tree_policy.hpp"

#include <algorithm>

namespace tracegap {

TreePolicy::TreePolicy(const TreeShape& shape, const u32& clock)
    : shape_(shape), clock_(clock), uniform_(shape.spec().actions) {
  std::vector<WeightedOutcome> actions(uniform_.size());
  for (u32 action = 0; action < actions.size(); ++action) actions[action] = {{action, 0}, 1};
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

void TreePolicy::set(NodeId node, std::span<const double> weights, Scratch& scratch) {
  TRACEGAP_EXPECT(weights.size() == uniform_.size());
  scratch.outcomes.resize(weights.size());
  for (u32 action = 0; action < weights.size(); ++action) {
    scratch.outcomes[action] = {{action, shape_.row_of(shape_.edge(node, action))},
                                weights[action]};
  }
  scratch.builder.build(scratch.outcomes, columns_of(node));
}

std::vector<double> TreePolicy::probabilities(NodeId node) const {
  const u32 actions = shape_.spec().actions;
  std::vector<double> probabilities(actions);
  for (u32 i = 0; i < actions; ++i) {
    const kernels::Column& column = choices_[shape_.edge(node, i)];
    const u64 begin = column_start(i, actions);
    const u64 words = column_start(i + 1, actions) - begin;
    const u64 own_words = std::min<u64>(words, column.threshold - static_cast<u32>(begin));
    probabilities[column.labels & 0xffff] += 0x1p-32 * static_cast<double>(own_words);
    probabilities[column.labels >> 16] += 0x1p-32 * static_cast<double>(words - own_words);
  }
  return probabilities;
}

}  // namespace tracegap
