#include "host/methods/closeness/spending.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/methods/tree/passes.hpp"

namespace tracegap::closeness {
namespace {

/// A history gets a child once both systems have shown it this often for each of its actions.
constexpr u64 kArrivalsPerAction = 12;
/// Of a node's episodes. It keeps an action whose bound will not move from starving the others.
constexpr double kSpreadShare = 0.1;
/// Of a node's episodes, for its best action, in a round for the lower bound.
constexpr double kGreedyShare = 0.85;
constexpr int kBisections = 16;

/// An action whose upper bound is taken to near `floor` as 1 / visits.
struct Slack {
  double visits;
  double floor;
  double upper;

  [[nodiscard]] double visits_to_reach(double level) const {
    return level >= upper ? 0 : visits * (upper - level) / (level - floor);
  }
};

/// Shares out new visits so as to bring the highest upper bounds down to one level.
void level_bounds(std::span<const Slack> slacks, double growth, std::span<double> shares) {
  double visits = 0;
  double uppers = 0;
  Interval level{0, 0};
  for (const Slack& slack : slacks) {
    visits += slack.visits;
    uppers += slack.upper;
    level = {std::max(level.low, slack.floor), std::max(level.high, slack.upper)};
  }
  double wanted = 0;
  for (int i = 0; i < kBisections; ++i) {
    const double middle = std::midpoint(level.low, level.high);
    std::ranges::transform(slacks, shares.begin(),
                           [&](const Slack& slack) { return slack.visits_to_reach(middle); });
    wanted = std::accumulate(shares.begin(), shares.end(), 0.0);
    (wanted > growth * visits ? level.low : level.high) = middle;
  }
  for (std::size_t i = 0; i < slacks.size(); ++i) {
    const double spread = slacks[i].upper / uppers;
    shares[i] = wanted > 0 ? std::lerp(shares[i] / wanted, spread, kSpreadShare) : spread;
  }
}

}  // namespace

void deepen(Tree& tree, double gamma, double tolerance, const kernels::Workers& workers) {
  // A history's weight in the divergence, over its chance. Under one tester, the chances of those
  // that are left out add up to at most 1.
  ByNode<double> importance;
  importance.assign(tree.node_count(), 1);
  const u64 least = kArrivalsPerAction * (tree.is_scripted() ? 1 : tree.spec().actions);
  std::vector<BranchId> wanted;
  for (const NodeId node : tree.nodes()) {
    if (tree.is_last_step(node)) continue;
    for (const EdgeId edge : choices_at(tree, node)) {
      const Totals& visits = tree.visits(edge);
      if (std::ranges::min(visits) < least) continue;
      tree.for_each_branch(edge, [&](const Branch& branch) {
        if (std::ranges::min(branch.seen) < least) return;
        const double mean =
            as_double(branch.seen[0] + branch.seen[1]) / as_double(visits[0] + visits[1]);
        const double share = importance[node] * discount_at(tree, node, gamma) *
                             both_probability(branch.seen, visits) / mean;
        if (branch.child != kNoChild) {
          importance[branch.child] = share;
        } else if (share * kMostDivergence > tolerance) {
          wanted.push_back({edge, branch.observation});
        }
      });
    }
  }
  tree.add_children(wanted, workers);
}

void aim(Tree& tree, const TreeBounds& bounds, Aim target, double growth,
         const kernels::Workers& workers) {
  if (tree.spec().actions == 1) return;
  struct Scratch {
    TreePolicy::Scratch policy;
    std::vector<Slack> slacks;
    std::vector<double> shares;
  };
  std::vector<Scratch> by_worker(workers.size());
  for_each_in_parallel(tree.nodes(), workers, [&](NodeId node, std::size_t worker) {
    if (tree.forced_action(node)) return;
    auto& [policy, slacks, shares] = by_worker[worker];
    slacks.clear();
    for (const EdgeId edge : tree.edges_of(node)) {
      const Value value = bounds.at(edge);
      const double visits = as_double(std::ranges::min(tree.visits(edge)) + 1);
      slacks.push_back(target == Aim::kVariation
                           ? Slack{visits,
                                   std::pow(std::min(value.variation.low, value.variation.high), 2),
                                   std::pow(value.variation.high, 2)}
                           : Slack{visits, std::min(value.cautious, value.upper), value.upper});
    }
    shares.resize(slacks.size());
    level_bounds(slacks, growth, shares);
    const auto best = std::ranges::max_element(slacks, {}, &Slack::floor);
    if (target == Aim::kLower && best->floor > 0) {
      for (double& share : shares) share *= 1 - kGreedyShare;
      shares[best - slacks.begin()] += kGreedyShare;
    }
    tree.policy().set(node, shares, policy);
  });
}

}  // namespace tracegap::closeness
