#include "host/methods/histories/edge_summaries.hpp"

#include <algorithm>
#include <bit>

#include "host/methods/tree/passes.hpp"
#include "host/stats/reward.hpp"

namespace tracegap::histories {
namespace {

// Every CPU has vectors this wide, so the sums round alike everywhere. Floats suffice for steering:
// the verdict and the estimate are worked out from the counts themselves.
constexpr std::size_t kLanes = 4;
using Floats = float __attribute__((vector_size(4 * kLanes)));
using Doubles = double __attribute__((vector_size(16)));
using Words = u64 __attribute__((vector_size(16)));

/// Both systems' counts in two slots.
Floats counts_in(const Totals& first, const Totals& second) {
  // A count is below 2^52, so it can stand as the fraction of that double.
  const auto convert = [](const Totals& seen) {
    return std::bit_cast<Doubles>(std::bit_cast<Words>(seen) | std::bit_cast<u64>(0x1p52)) - 0x1p52;
  };
  return __builtin_convertvector(
      __builtin_shufflevector(convert(first), convert(second), 0, 1, 2, 3), Floats);
}

Floats larger(Floats a, Floats b) {
  return a > b ? a : b;
}

double sum_of(Floats lanes) {
  return (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
}

float largest_of(Floats lanes) {
  return std::max(std::max(lanes[0], lanes[2]), std::max(lanes[1], lanes[3]));
}

}  // namespace

EdgeSummary EdgeSummaries::summarise(const Tree& tree, EdgeId edge) {
  const Totals& visits = tree.visits(edge);
  if (!has_clones(visits)) return {};
  const auto per = [](u64 count) { return 1 / static_cast<float>(as_double(count)); };
  const float per_first = per(visits[0]);
  const float per_second = per(visits[1]);
  const float per_total = per(visits[0] + visits[1]);
  const std::span<const Totals> seen = tree.seen(edge);
  const auto slots = tree.slots_of(edge);
  const bool node_has_children = tree.node(tree.node_of(edge)).has_children;

  stats::RateSums<Floats> rates;
  Floats hints{};
  Floats childless_visits{};
  Floats childless_both{};
  bool has_children = false;
  // Free slots hold zeros, which add nothing.
  for (std::size_t i = 0; i < seen.size(); i += kLanes) {
    static constexpr Totals kFree{};
    const auto at = [&](std::size_t lane) -> const Totals& {
      return i + lane < seen.size() ? seen[i + lane] : kFree;
    };
    const Floats low = counts_in(at(0), at(1));
    const Floats high = counts_in(at(2), at(3));
    const Floats first = __builtin_shufflevector(low, high, 0, 2, 4, 6);
    const Floats second = __builtin_shufflevector(low, high, 1, 3, 5, 7);
    const Floats p1 = first * per_first;
    const Floats p2 = second * per_second;
    const Floats pooled = (first + second) * per_total;
    const Floats both = p1 * p2;
    rates.add(p1, p2, pooled);
    hints =
        larger(hints, (p1 - p2) * (p1 - p2) / larger(pooled * (1 - pooled), Floats{} + per_total));

    Floats childless = Floats{} + 1;
    if (node_has_children) {
      const auto child_in = [&](std::size_t lane) {
        if (i + lane >= seen.size() || !tree.has_child_at(slots[i + lane])) return 0.0F;
        has_children = true;
        step_weights_[tree.child_at(slots[i + lane])] = gamma_ * both[lane];
        return 1.0F;
      };
      childless -= Floats{child_in(0), child_in(1), child_in(2), child_in(3)};
    }
    childless_visits = larger(childless_visits, childless * (first < second ? first : second));
    childless_both = larger(childless_both, childless * both);
  }
  const stats::StepReward reward{
      as_doubles(visits),
      {sum_of(rates.gap_squared), sum_of(rates.spread1), sum_of(rates.spread2),
       sum_of(rates.pooled_gap), sum_of(rates.pooled_gap_squared), sum_of(rates.pooled_squared),
       sum_of(rates.pooled_cubed)}};
  return {static_cast<float>(reward.mean()),
          static_cast<float>(reward.variance()),
          static_cast<float>(largest_of(hints) / reward.resolution()),
          largest_of(childless_visits),
          largest_of(childless_both),
          has_children,
          reward.sums.pooled_squared < 1 - 1e-6};
}

void EdgeSummaries::update(Tree& tree, const kernels::Workers& workers) {
  const std::vector<EdgeId>& changed = changed_edges_ = tree.take_changed_edges();
  changed_nodes_ = nodes_of(tree, changed);
  summaries_.resize(tree.edge_count());
  step_weights_.resize(tree.node_count());
  weights_.resize(tree.node_count());
  workers.for_ranges(changed.size(), kTaskItems, [&](std::size_t begin, std::size_t end, auto) {
    for (std::size_t i = begin; i < end; ++i) {
      if (i + kPrefetchEdges < changed.size()) tree.prefetch_counts(changed[i + kPrefetchEdges]);
      summaries_[changed[i]] = summarise(tree, changed[i]);
    }
  });
  for (const NodeId node : changed_nodes_)
    weights_[node] = node == kRoot ? 1 : weights_[tree.parent_of(node)] * step_weights_[node];
}

}  // namespace tracegap::histories
