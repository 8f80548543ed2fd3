#include "host/closeness/tree_bounds.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "host/tree/passes.hpp"

namespace tracegap::closeness {
namespace {

/// Fewer visits than this bound nothing.
constexpr u64 kLeastVisits = 16;
/// Noise alone passes this many times 1 / n1 + 1 / n2 at about one edge in 400.
constexpr double kCaution = 4;

/// The observations that are rare or unseen at an edge. Each adds at most the squares of its two
/// chances to the value, whatever follows it.
class RarePool {
 public:
  explicit RarePool(const ChanceBounds& unseen)
      : unseen_{unseen.chance[0].high, unseen.chance[1].high}, highest_(unseen_) {}

  void add(const ChanceBounds& rare) {
    for (std::size_t side = 0; side < 2; ++side) {
      const double high = rare.chance[side].high;
      highest_[side] = std::max(highest_[side], high);
      squares_[side] += high * high;
    }
  }
  void leave_out(const ChanceBounds& common) {
    for (std::size_t side = 0; side < 2; ++side) mass_[side] -= common.chance[side].low;
  }

  [[nodiscard]] double most() const {
    double sum = 0;
    for (std::size_t side = 0; side < 2; ++side) {
      const double mass = std::max(mass_[side], 0.0);
      sum += std::min({mass * mass, highest_[side] * mass, squares_[side] + unseen_[side] * mass});
    }
    return sum;
  }

 private:
  std::array<double, 2> unseen_;
  std::array<double, 2> highest_;
  std::array<double, 2> squares_{};
  std::array<double, 2> mass_{1, 1};
};

}  // namespace

kernels::IndexRange<EdgeId> choices_at(const TreeShape& tree, NodeId node) {
  const std::optional<u32> forced = tree.forced_action(node);
  if (!forced) return tree.edges_of(node);
  const u32 edge = tree.edge(node, *forced).value;
  return {edge, edge + 1};
}

double discount_at(const TreeShape& tree, NodeId node, double gamma) {
  return node == kRoot && tree.spec().reset_step ? 1 : gamma;
}

double TreeBounds::root_surprise() const {
  return std::log(tree_.spec().horizon) - std::log(risks_.upper);
}

/// Where memory ran out, some steps have no slot, and the counts are too low.
bool TreeBounds::is_readable(EdgeId edge) const {
  const Totals& visits = tree_.visits(edge);
  if (std::ranges::min(visits) < kLeastVisits) return false;
  Totals counted{};
  for (const Totals& seen : tree_.seen(edge))
    counted = {counted[0] + seen[0], counted[1] + seen[1]};
  return counted == visits;
}

double TreeBounds::own_upper(EdgeId edge) {
  const NodeId node = tree_.node_of(edge);
  const double surprise = nodes_[node].upper.surprise;
  const EdgeConfidence confidence(tree_.visits(edge), surprise);
  RarePool rare(confidence.of({}));
  double sum = 0;
  tree_.for_each_branch(edge, [&](const Branch& branch) {
    if (branch.seen == Totals{}) return;
    const ChanceBounds bounds = confidence.of(branch.seen);
    if (bounds.least_mean == 0) return rare.add(bounds);
    rare.leave_out(bounds);
    sum += bounds.gap.high * bounds.gap.high;
    const double weight =
        discount_at(tree_, node, gamma_) * bounds.chance[0].high * bounds.chance[1].high;
    if (branch.child != kNoChild) {
      nodes_[branch.child].upper = {surprise - std::log(bounds.least_mean), weight};
    } else if (tree_.may_go_on({edge, branch.observation})) {
      sum += weight * kMostDivergence;
    }
  });
  return sum + rare.most();
}

EdgeConfidence TreeBounds::confidence_for_lower(EdgeId edge) const {
  const NodeId node = tree_.node_of(edge);
  return {tree_.visits(edge), nodes_[node].lower.surprise};
}

double TreeBounds::own_lower(EdgeId edge) {
  const NodeId node = tree_.node_of(edge);
  const EdgeConfidence confidence = confidence_for_lower(edge);
  double sum = 0;
  tree_.for_each_branch(edge, [&](const Branch& branch) {
    if (branch.seen == Totals{}) return;
    const ChanceBounds bounds = confidence.of(branch.seen);
    sum += bounds.gap.low * bounds.gap.low;
    if (branch.child == kNoChild || bounds.least_mean == 0) return;
    const auto choices = static_cast<double>(choices_at(tree_, branch.child).size());
    nodes_[branch.child].lower = {
        nodes_[node].lower.surprise + std::log(choices / bounds.least_mean),
        discount_at(tree_, node, gamma_) * bounds.chance[0].low * bounds.chance[1].low};
  });
  return sum;
}

void TreeBounds::estimate(EdgeId edge, Value& value) const {
  const double n1 = as_double(tree_.visits(edge)[0]);
  const double n2 = as_double(tree_.visits(edge)[1]);
  double reward = 0;
  for (const Totals& seen : tree_.seen(edge)) {
    const double p1 = as_double(seen[0]) / n1;
    const double p2 = as_double(seen[1]) / n2;
    reward += (p1 - p2) * (p1 - p2) - p1 * (1 - p1) / (n1 - 1) - p2 * (1 - p2) / (n2 - 1);
  }
  value.estimate = reward;
  value.cautious = std::max(reward - kCaution * (1 / n1 + 1 / n2), 0.0);
}

void TreeBounds::add_children(NodeId node) {
  Value best{0, 0, -kMostDivergence, 0};
  for (const EdgeId edge : choices_at(tree_, node)) {
    Value& value = edges_[edge];
    tree_.for_each_branch(edge, [&](const Branch& branch) {
      if (branch.child == kNoChild) return;
      const auto& [lower, upper, child] = nodes_[branch.child];
      const double weight =
          discount_at(tree_, node, gamma_) * both_probability(branch.seen, tree_.visits(edge));
      value.lower += lower.weight * child.lower;
      value.upper += upper.weight * child.upper;
      value.estimate += weight * child.estimate;
      value.cautious += weight * child.cautious;
    });
    value.upper = std::min(value.upper, kMostDivergence);
    best = {std::max(best.lower, value.lower), std::max(best.upper, value.upper),
            std::max(best.estimate, value.estimate), std::max(best.cautious, value.cautious)};
  }
  nodes_[node].value = best;
}

void TreeBounds::update(const kernels::Workers& workers) {
  nodes_.assign(tree_.node_count(), {});
  edges_.assign(tree_.edge_count(), {});
  const auto choices = static_cast<double>(choices_at(tree_, kRoot).size());
  nodes_[kRoot] = {{std::log(tree_.spec().horizon * choices) - std::log(risks_.lower), 1},
                   {root_surprise(), 1}};
  for (const std::vector<NodeId>& level : tree_.levels()) {
    for_each_in_parallel(level, workers, [&](NodeId node, auto) {
      for (const EdgeId edge : choices_at(tree_, node)) {
        if (!is_readable(edge)) continue;
        if (nodes_[node].upper.weight > 0) edges_[edge].upper = own_upper(edge);
        if (nodes_[node].lower.weight > 0) edges_[edge].lower = own_lower(edge);
        estimate(edge, edges_[edge]);
      }
    });
  }
  for_nodes_upwards(tree_, tree_.nodes(), workers, [&](NodeId node, auto) { add_children(node); });
}

EdgeId TreeBounds::best_edge(NodeId node) const {
  const auto worth = [&](EdgeId edge) {
    const Value value = at(edge);
    return std::tuple{value.lower, value.cautious, value.estimate};
  };
  const auto choices = choices_at(tree_, node);
  EdgeId best(choices.first);
  for (const EdgeId edge : choices) best = worth(edge) > worth(best) ? edge : best;
  return best;
}

BranchId TreeBounds::surest_gap() const {
  BranchId surest{};
  double largest = 0;
  std::vector<std::pair<NodeId, double>> open{{kRoot, 1}};
  while (!open.empty()) {
    const NodeId node = open.back().first;
    const double weight = open.back().second;
    open.pop_back();
    if (weight * at(node).lower <= largest) continue;
    const EdgeId edge = best_edge(node);
    const EdgeConfidence confidence = confidence_for_lower(edge);
    tree_.for_each_branch(edge, [&](const Branch& branch) {
      const double gap = confidence.of(branch.seen).gap.low;
      if (weight * gap * gap > largest) {
        largest = weight * gap * gap;
        surest = {edge, branch.observation};
      }
      if (branch.child != kNoChild)
        open.emplace_back(branch.child, weight * nodes_[branch.child].lower.weight);
    });
  }
  return surest;
}

}  // namespace tracegap::closeness
