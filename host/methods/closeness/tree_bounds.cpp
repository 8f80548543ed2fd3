#include "host/methods/closeness/tree_bounds.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "host/methods/tree/passes.hpp"

namespace tracegap::closeness {
namespace {

/// Fewer visits than this bound nothing.
constexpr u64 kLeastVisits = 16;
/// Noise alone passes this many times 1 / n1 + 1 / n2 at about one edge in 400.
constexpr double kCaution = 4;
/// The bounds on the mass of rare observations fail this many times less often than the others.
constexpr double kMassRarity = 8;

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
    cost_ -= std::log(common.least_mean);
  }

  /// The mean of the two systems' chances of any of them, which came this often.
  [[nodiscard]] double mean_mass(const EdgeConfidence& confidence, const Totals& seen) const {
    return std::clamp((mass_[0] + mass_[1]) / 2, 0.0, confidence.most_mass(seen, cost_));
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
  /// The counts choose which are common, so each such set has its own level: the product of its
  /// members' mean chances. Over all sets these add up to at most e.
  double cost_ = 1 + std::log(kMassRarity);
};

/// Each of the two upper bounds on whole traces also bounds the other.
void join_variation_bounds(ValueBounds& value) {
  value.hellinger = std::min({value.hellinger, value.variation.high, 1.0});
  value.variation.high =
      std::min(value.variation.high, std::sqrt(value.hellinger * (2 - value.hellinger)));
}

}  // namespace

double TreeBounds::root_surprise() const {
  // The rest is for the mass of the rare observations.
  return std::log(tree_.spec().horizon) +
         stats::Ledger(risks_.upper).take(kMassRarity / (kMassRarity + 1)).log_goal();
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

void TreeBounds::own_upper(EdgeId edge, ValueBounds& value) {
  const NodeId node = tree_.node_of(edge);
  const double surprise = nodes_[node].upper.surprise;
  const EdgeConfidence confidence(tree_.visits(edge), surprise);
  RarePool rare(confidence.of({}));
  Totals rare_seen{};
  value.upper = value.variation.high = value.hellinger = 0;
  tree_.for_each_branch(edge, [&](const Branch& branch) {
    if (branch.seen == Totals{}) return;
    const ChanceBounds bounds = confidence.of(branch.seen);
    if (bounds.least_mean == 0) {
      rare_seen = {rare_seen[0] + branch.seen[0], rare_seen[1] + branch.seen[1]};
      return rare.add(bounds);
    }
    rare.leave_out(bounds);
    const auto& [first, second] = bounds.chance;
    const double gap = bounds.gap.high;
    value.upper += gap * gap;
    value.variation.high += gap / 2;
    // Half the squared gap between the roots, which is the gap over the roots' sum.
    value.hellinger += gap * gap / (4 * (bounds.least_mean + std::sqrt(first.low * second.low)));
    const double weight = tree_.discount(node, gamma_) * first.high * second.high;
    const double overlap = std::min(first.high, second.high);
    const double affinity = std::sqrt(first.high * second.high);
    if (branch.child != kNoChild) {
      Node& child = nodes_[branch.child];
      child.upper = {surprise - std::log(bounds.least_mean), weight};
      child.overlap_high = overlap;
      child.affinity_high = affinity;
    } else if (tree_.may_go_on({edge, branch.observation})) {
      value.upper += weight * kMostDivergence;
      value.variation.high += overlap;
      value.hellinger += affinity;
    }
  });
  const double rare_mass = rare.mean_mass(confidence, rare_seen);
  value.upper += rare.most();
  value.variation.high += rare_mass;
  value.hellinger += rare_mass;
}

EdgeConfidence TreeBounds::confidence_for_lower(EdgeId edge) const {
  const NodeId node = tree_.node_of(edge);
  return {tree_.visits(edge), nodes_[node].lower.surprise};
}

void TreeBounds::own_lower(EdgeId edge, ValueBounds& value) {
  const NodeId node = tree_.node_of(edge);
  const EdgeConfidence confidence = confidence_for_lower(edge);
  tree_.for_each_branch(edge, [&](const Branch& branch) {
    if (branch.seen == Totals{}) return;
    const ChanceBounds bounds = confidence.of(branch.seen);
    value.lower += bounds.gap.low * bounds.gap.low;
    value.variation.low += bounds.gap.low / 2;
    if (branch.child == kNoChild || bounds.least_mean == 0) return;
    const auto choices = static_cast<double>(tree_.choices(branch.child).size());
    const auto& [first, second] = bounds.chance;
    Node& child = nodes_[branch.child];
    child.lower = {nodes_[node].lower.surprise + std::log(choices / bounds.least_mean),
                   tree_.discount(node, gamma_) * first.low * second.low};
    child.chance_low = std::max(first.low, second.low);
    child.gap = bounds.gap;
  });
}

void TreeBounds::estimate(EdgeId edge, ValueBounds& value) const {
  stats::StepReward reward{as_doubles(tree_.visits(edge))};
  for (const Totals& seen : tree_.seen(edge)) {
    const auto [p1, p2] = rates_of(seen, tree_.visits(edge));
    reward.add(p1, p2);
  }
  value.estimate = reward.mean();
  value.cautious = std::max(value.estimate - kCaution * reward.resolution(), 0.0);
}

void TreeBounds::add_children(NodeId node) {
  ValueBounds best{0, 0, -kMostDivergence, 0, {0, 0}, 0};
  for (const EdgeId edge : tree_.choices(node)) {
    ValueBounds& value = edges_[edge];
    tree_.for_each_branch(edge, [&](const Branch& branch) {
      if (branch.child == kNoChild) return;
      const Node& way = nodes_[branch.child];
      const ValueBounds& child = way.value;
      const double weight =
          tree_.discount(node, gamma_) * both_probability(branch.seen, tree_.visits(edge));
      value.lower += way.lower.weight * child.lower;
      value.upper += way.upper.weight * child.upper;
      value.estimate += weight * child.estimate;
      value.cautious += weight * child.cautious;
      value.variation.high += way.overlap_high * child.variation.high;
      value.hellinger += way.affinity_high * child.hellinger;
      // A branch adds half its gap, which is counted already, or what follows it less half its gap.
      value.variation.low +=
          std::max(way.chance_low * child.variation.low - (way.gap.low + way.gap.high) / 2, 0.0);
    });
    value.upper = std::min(value.upper, kMostDivergence);
    join_variation_bounds(value);
    best = {std::max(best.lower, value.lower),
            std::max(best.upper, value.upper),
            std::max(best.estimate, value.estimate),
            std::max(best.cautious, value.cautious),
            {std::max(best.variation.low, value.variation.low),
             std::max(best.variation.high, value.variation.high)},
            std::max(best.hellinger, value.hellinger)};
  }
  nodes_[node].value = best;
}

void TreeBounds::update(const kernels::Workers& workers) {
  nodes_.assign(tree_.node_count(), {});
  edges_.assign(tree_.edge_count(), {});
  const auto choices = static_cast<double>(tree_.choices(kRoot).size());
  nodes_[kRoot] = {{std::log(tree_.spec().horizon * choices) + risks_.lower.log_goal(), 1},
                   {root_surprise(), 1}};
  for (const std::vector<NodeId>& level : tree_.levels()) {
    for_each_in_parallel(level, workers, [&](NodeId node) {
      for (const EdgeId edge : tree_.choices(node)) {
        if (!is_readable(edge)) continue;
        if (nodes_[node].upper.weight > 0) own_upper(edge, edges_[edge]);
        if (nodes_[node].lower.weight > 0) own_lower(edge, edges_[edge]);
        estimate(edge, edges_[edge]);
      }
    });
  }
  for_nodes_upwards(tree_, tree_.nodes(), workers, [&](NodeId node) { add_children(node); });
}

EdgeId TreeBounds::best_edge(NodeId node) const {
  const auto worth = [&](EdgeId edge) {
    const ValueBounds value = at(edge);
    return std::tuple{value.lower, value.cautious, value.estimate};
  };
  const auto choices = tree_.choices(node);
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
