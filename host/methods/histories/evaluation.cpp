#include "host/methods/histories/evaluation.hpp"

#include <algorithm>

#include "host/stats/reward.hpp"

namespace tracegap::histories {

Evaluation::Evaluation(Tree& tree, const ChooseEdge& tester) {
  std::vector<double> weights;
  for (const EdgeId edge : edges_taken(tree, tester)) {
    weights.assign(tree.spec().actions, 0);
    weights[tree.action_of(edge)] = 1;
    tree.policy().set(tree.node_of(edge), weights);
    auto& branches = baselines_.emplace_back(Baseline{edge, tree.visits(edge), {}}).branches;
    tree.for_each_branch(edge, [&](const Branch& branch) { branches.push_back(branch); });
    std::ranges::sort(branches, {}, &Branch::observation);
  }
}

Estimate Evaluation::estimate(const Tree& tree, double gamma, double alpha) const {
  const stats::ValueEstimator estimator(alpha);
  // A learned policy stops where the tree does. A given one may not.
  const stats::TesterValue unknown{.unexplored = tree.is_scripted() ? 1.0 : 0.0};
  ByNode<stats::TesterValue> values;
  values.assign(tree.node_count(), unknown);
  std::vector<stats::StepOutcome> outcomes;
  for (auto before = baselines_.rbegin(); before != baselines_.rend(); ++before) {
    const EdgeId edge = before->edge;
    const Totals visits{tree.visits(edge)[0] - before->visits[0],
                        tree.visits(edge)[1] - before->visits[1]};
    if (!has_clones(visits)) continue;
    outcomes.clear();
    tree.for_each_branch(edge, [&](const Branch& branch) {
      Totals seen = branch.seen;
      for (const Branch& old :
           std::ranges::equal_range(before->branches, branch.observation, {}, &Branch::observation))
        seen = {seen[0] - old.seen[0], seen[1] - old.seen[1]};
      stats::StepOutcome& outcome =
          outcomes.emplace_back(stats::StepOutcome{rates_of(seen, visits)});
      if (branch.child != kNoChild) {
        outcome.later = values[branch.child];
      } else if (tree.is_scripted() && tree.may_go_on({edge, branch.observation})) {
        outcome.later = unknown;
      }
    });
    const NodeId node = tree.node_of(edge);
    values[node] = estimator.back_up(as_doubles(visits), tree.discount(node, gamma), outcomes);
  }
  return estimator.interval(values[kRoot]);
}

}  // namespace tracegap::histories
