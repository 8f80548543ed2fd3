#include "host/methods/sources/history_table.hpp"

#include <algorithm>

#include "host/core/checks.hpp"
#include "host/systems/model/sampling_table.hpp"

namespace tracegap {
namespace {

/// A belief costs a product of matrices, so a few make a task.
constexpr std::size_t kTaskBeliefs = 16;

u32 widest_row(const LinearDynamics& psr) {
  std::size_t widest = 1;
  for (const std::vector<Update>& updates : psr.updates) widest = std::max(widest, updates.size());
  return kernels::span_width(make_span(0, widest));
}

}  // namespace

HistoryTable::HistoryTable(const LinearDynamics& psr, const Predictor& predictor)
    : predictor_(predictor),
      actions_(static_cast<u32>(psr.updates.size())),
      width_(widest_row(psr)) {
  require(u64{actions_} * width_ < kMaxSpanColumns,
          "this PSR has too many actions and observations to sample. Use 'exact' or 'equiv'.");
  restart();
}

void HistoryTable::limit(TreeSpec& spec) const {
  // The GPU back end keeps a copy of the columns.
  spec.extra_node_bytes += u64{2} * actions_ * width_ * sizeof(kernels::Column) +
                           predictor_.dimension() * sizeof(Weighted) + 2 * sizeof(Belief);
  spec.max_nodes = std::min(spec.max_nodes, static_cast<u32>(kMaxSpanColumns / actions_ / width_));
}

void HistoryTable::restart() {
  beliefs_.assign(1, Belief(predictor_.start().begin(), predictor_.start().end()));
  columns_.resize(std::size_t{actions_} * width_ + 1);
  fill(kRoot);
  columns_.span().back() = {0, 0, span_of(kRoot), span_of(kRoot)};
}

kernels::SystemView HistoryTable::view() const {
  const auto size = static_cast<u32>(columns_.size());
  return {columns_.data(), size, width_, 0, size - 1};
}

u32 HistoryTable::span_of(NodeId node) const {
  return make_span(node.value * actions_ * width_, width_);
}

std::span<kernels::Column> HistoryTable::columns_of(NodeId node, u32 action) {
  return columns_.span().subspan((std::size_t{node.value} * actions_ + action) * width_, width_);
}

// An observation with no child ends the process, so its target is never read.
void HistoryTable::fill(NodeId node) {
  thread_local AliasBuilder builder;
  std::vector<Weighted> chances;
  std::vector<WeightedOutcome> outcomes;
  for (u32 action = 0; action < actions_; ++action) {
    predictor_.predict(beliefs_[node], action, chances);
    outcomes.clear();
    for (const auto& [observation, chance] : chances) {
      outcomes.push_back({{observation, span_of(kRoot)}, chance});
    }
    builder.build(outcomes, columns_of(node, action));
  }
}

void HistoryTable::extend(const TreeShape& tree, const kernels::Workers& workers) {
  const auto known = static_cast<u32>(beliefs_.size());
  if (known == tree.node_count()) return;
  const kernels::Column start = columns_.span().back();
  beliefs_.resize(tree.node_count());
  columns_.resize(std::size_t{tree.edge_count()} * width_ + 1);
  columns_.span().back() = start;

  for (u32 begin = known, end = known; begin < tree.node_count(); begin = end) {
    while (end < tree.node_count() && tree.parent_of(NodeId(end)).value < begin) ++end;
    workers.for_ranges(
        end - begin, kTaskBeliefs, [&](std::size_t from, std::size_t to, std::size_t) {
          Belief next;
          for (std::size_t i = from; i < to; ++i) {
            const NodeId node(static_cast<u32>(begin + i));
            const auto [action, observation] = tree.last_step(node);
            predictor_.advance(beliefs_[tree.parent_of(node)], action, observation, next);
            beliefs_[node] = next;
            fill(node);
          }
        });
  }
  for (const NodeId node : tree.nodes(known)) {
    const TreeShape::Node& child = tree.node(node);
    for (kernels::Column& column :
         columns_of(tree.parent_of(node), tree.action_of(child.parent_edge))) {
      if ((column.labels & 0xffff) == child.observation) column.own_target = span_of(node);
      if (column.labels >> 16 == child.observation) column.alias_target = span_of(node);
    }
  }
}

}  // namespace tracegap
