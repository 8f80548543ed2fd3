#include "host/sources/history_table.hpp"

#include <algorithm>

#include "host/base/checks.hpp"
#include "host/model/sampling_table.hpp"

namespace tracegap {
namespace {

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

void HistoryTable::limit(estimate::TreeShape& shape) const {
  // The GPU back end keeps a copy of the columns.
  shape.extra_node_bytes += u64{2} * actions_ * width_ * sizeof(kernels::Column) +
                            predictor_.dimension() * sizeof(Weighted) + 2 * sizeof(Belief);
  shape.max_nodes =
      std::min(shape.max_nodes, static_cast<u32>(kMaxSpanColumns / actions_ / width_));
}

void HistoryTable::restart() {
  beliefs_.assign(1, Belief(predictor_.start().begin(), predictor_.start().end()));
  columns_.resize(std::size_t{actions_} * width_ + 1);
  fill(estimate::kRoot);
  columns_.span().back() = {0, 0, span_of(0), span_of(0)};
}

kernels::SystemView HistoryTable::view() const {
  const auto size = static_cast<u32>(columns_.size());
  return {columns_.data(), size, width_, 0, size - 1};
}

u32 HistoryTable::span_of(u32 node) const {
  return make_span(node * actions_ * width_, width_);
}

std::span<kernels::Column> HistoryTable::columns_of(u32 node, u32 action) {
  return columns_.span().subspan((std::size_t{node} * actions_ + action) * width_, width_);
}

// An observation with no child ends the process, so its target is never read.
void HistoryTable::fill(u32 node) {
  thread_local AliasBuilder builder;
  std::vector<Weighted> chances;
  std::vector<WeightedOutcome> outcomes;
  for (u32 action = 0; action < actions_; ++action) {
    predictor_.predict(beliefs_[node], action, chances);
    outcomes.clear();
    for (const auto& [observation, chance] : chances) {
      outcomes.push_back({{observation, span_of(0)}, chance});
    }
    builder.build(outcomes, columns_of(node, action));
  }
}

void HistoryTable::extend(const estimate::Tree& tree, const kernels::Workers& workers) {
  const auto known = static_cast<u32>(beliefs_.size());
  if (known == tree.nodes()) return;
  const kernels::Column start = columns_.span().back();
  beliefs_.resize(tree.nodes());
  columns_.resize(std::size_t{tree.edges()} * width_ + 1);
  columns_.span().back() = start;

  const auto parent_of = [&](u32 node) { return tree.node_of(tree.node(node).parent_edge); };
  for (u32 begin = known, end = known; begin < tree.nodes(); begin = end) {
    while (end < tree.nodes() && parent_of(end) < begin) ++end;
    workers.for_ranges(end - begin, 16, [&](std::size_t from, std::size_t to, std::size_t) {
      Belief next;
      for (auto node = static_cast<u32>(begin + from); node < begin + to; ++node) {
        predictor_.advance(beliefs_[parent_of(node)], tree.action_of(tree.node(node).parent_edge),
                           tree.node(node).observation, next);
        beliefs_[node] = next;
        fill(node);
      }
    });
  }
  for (u32 node = known; node < tree.nodes(); ++node) {
    const estimate::Node& child = tree.node(node);
    for (kernels::Column& column : columns_of(parent_of(node), tree.action_of(child.parent_edge))) {
      if ((column.labels & 0xffff) == child.observation) column.own_target = span_of(node);
      if (column.labels >> 16 == child.observation) column.alias_target = span_of(node);
    }
  }
}

}  // namespace tracegap
