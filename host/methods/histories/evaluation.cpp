#include "host/methods/histories/evaluation.hpp"

#include <algorithm>
#include <array>
#include <boost/math/distributions/normal.hpp>
#include <cmath>

#include "host/methods/histories/reward.hpp"

namespace tracegap::histories {
namespace {

constexpr double kLargestDivergence = 2;

struct Value {
  double mean = 0;
  double variance = 0;
  /// The weight of the histories where a given policy goes on, but the counts do not.
  double unexplored = 0;
};

/// How a node's value answers to one system's rates, for the delta method.
class Sensitivity {
 public:
  void add(double rate, double slope) {
    mean_ += rate * slope;
    mean_square_ += rate * slope * slope;
    lowest_ = std::min(lowest_, slope);
    highest_ = std::max(highest_, slope);
  }

  /// `unseen` counts of the most telling outcome are added. Without them an outcome that has
  /// been rare or absent would count as certain, and the interval would be too narrow.
  [[nodiscard]] double variance(u64 visits, double unseen) const {
    const auto n = static_cast<double>(visits);
    const double reach = std::max(highest_ - mean_, mean_ - lowest_);
    return std::max(mean_square_ - mean_ * mean_, 0.0) / n + unseen * reach * reach / (n * n);
  }

 private:
  double mean_ = 0;
  double mean_square_ = 0;
  double lowest_ = 0;
  double highest_ = 0;
};

Totals since(const Totals& now, const Totals& before) {
  return {now[0] - before[0], now[1] - before[1]};
}

}  // namespace

Evaluation::Evaluation(Tree& tree, const Learner& learner) {
  TreePolicy::Scratch scratch;
  std::vector<double> weights;
  std::vector<NodeId> reached{kRoot};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    const NodeId node = reached[i];
    const u32 action = tree.forced_action(node).value_or(learner.best_action(node));
    weights.assign(tree.spec().actions, 0);
    weights[action] = 1;
    tree.policy().set(node, weights, scratch);

    const EdgeId edge = tree.edge(node, action);
    Policy::Node& step = policy_.emplace_back(Policy::Node{action, {}});
    Baseline& baseline = baselines_.emplace_back(Baseline{edge, tree.visits(edge), {}});
    tree.for_each_branch(edge, [&](const Branch& branch) {
      baseline.counts.push_back({branch.observation, branch.seen});
      if (branch.child == kNoChild) return;
      step.next.push_back({branch.observation, reached.size()});
      reached.push_back(branch.child);
    });
    std::ranges::sort(step.next, {}, &Policy::Branch::observation);
    std::ranges::sort(baseline.counts, {}, &ObservationCount::observation);
  }
}

std::vector<u64> Evaluation::visits(const CountedTree& tree) const {
  std::vector<u64> visits;
  visits.reserve(baselines_.size());
  for (const Baseline& baseline : baselines_) visits.push_back(tree.visits(baseline.edge)[0]);
  return visits;
}

std::vector<Evaluation::ObservationCount> Evaluation::held_out(const CountedTree& tree,
                                                               const Baseline& baseline) {
  std::vector<ObservationCount> counts;
  tree.for_each_branch(baseline.edge, [&](const Branch& branch) {
    const auto before = std::ranges::lower_bound(baseline.counts, branch.observation, {},
                                                 &ObservationCount::observation);
    const bool known = before != baseline.counts.end() && before->observation == branch.observation;
    counts.push_back({branch.observation, since(branch.seen, known ? before->seen : Totals{})});
  });
  return counts;
}

Estimate Evaluation::estimate(const CountedTree& tree, double gamma, double alpha) const {
  const double z = boost::math::quantile(boost::math::complement(boost::math::normal(), alpha / 2));
  std::vector<Value> values(policy_.size());
  // Given their counts, nodes err independently, so the variances add on the way up.
  for (std::size_t i = policy_.size(); i-- > 0;) {
    const Totals visits = since(tree.visits(baselines_[i].edge), baselines_[i].visits);
    if (!has_clones(visits)) {
      values[i].unexplored = 1;
      continue;
    }
    const double discount = i == 0 && tree.spec().reset_step ? 1 : gamma;
    const std::vector<Policy::Branch>& next = policy_[i].next;
    RewardSums sums(visits);
    std::array<Sensitivity, 2> sensitivities;
    Value& value = values[i];
    for (const auto& [observation, seen] : held_out(tree, baselines_[i])) {
      const auto branch =
          std::ranges::lower_bound(next, observation, {}, &Policy::Branch::observation);
      const bool goes_on = branch != next.end() && branch->observation == observation;
      const bool cut =
          !goes_on && tree.is_scripted() && tree.may_go_on({baselines_[i].edge, observation});
      const Value future = goes_on ? values[branch->node] : Value{0, 0, cut ? 1.0 : 0.0};
      const auto [p1, p2] = sums.add(seen);
      const double weight = discount * p1 * p2;
      value.mean += weight * future.mean;
      value.unexplored += weight * future.unexplored;
      value.variance += weight * weight * future.variance;
      sensitivities[0].add(p1, 2 * (p1 - p2) + discount * p2 * future.mean);
      sensitivities[1].add(p2, 2 * (p2 - p1) + discount * p1 * future.mean);
    }
    value.mean += sums.reward();
    value.variance += sums.null_variance() + sensitivities[0].variance(visits[0], z * z) +
                      sensitivities[1].variance(visits[1], z * z) +
                      std::pow(z * sums.resolution(), 4) * sums.resolution() * sums.resolution();
  }

  const auto [mean, variance, unexplored] = values[0];
  // A learned policy stops where the tree does. A given one may not.
  const double beyond = tree.is_scripted() ? kLargestDivergence * unexplored : 0;
  const auto clamped = [](double value) { return std::clamp(value, 0.0, kLargestDivergence); };
  // A low estimate comes with a low variance, so the upper end is taken at the variance that it
  // would have: about in proportion to the value.
  const double margin = z * std::sqrt(variance);
  const double growth = margin == 0 ? 0 : margin * margin / std::max(mean, margin / 2) / 2;
  return {clamped(mean), clamped(mean - margin),
          clamped(std::max(mean, 0.0) + growth + std::hypot(growth, margin) + beyond)};
}

}  // namespace tracegap::histories
