#include "host/methods/histories/growth.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "host/methods/tree/passes.hpp"

namespace tracegap::histories {
namespace {

/// With fewer, a new node's counts could show only the grossest of differences.
constexpr u64 kLeastVisits = 16;

// These were tuned together, for accuracy against the host's time. The first two divide the root of
// the episodes, and the third the episodes.
constexpr double kRootPerLeastVisit = 32;
constexpr double kRootPerAmpleVisit = 2;
constexpr double kEpisodesPerPromise = 1e4;
/// A history whose weight is below this share of the root's value cannot move it.
constexpr double kLeastWeightShare = 5e-4;
/// The tenths of the budget after which the best actions are settled enough to be followed deep.
constexpr u64 kTenthsBeforeFavour = 6;
/// What their promise is then multiplied by: enough that only their weight limits them.
constexpr double kPolicyFavour = 1e6;
/// How the bars rise with the price of a node. Ample visits rise slowly, since they are what keeps
/// a second-best action's subtree growing.
constexpr double kPromisePriceExponent = 1.25;
constexpr double kAmplePriceExponent = 0.6;

struct Candidate {
  BranchId branch;
  double priority;
};

/// The edges that the best actions take, starting from the root, in ascending order.
std::vector<EdgeId> policy_edges(const CountedTree& tree, const Learner& learner) {
  std::vector<EdgeId> edges{tree.edge(kRoot, learner.best_action(kRoot))};
  for (std::size_t i = 0; i < edges.size(); ++i) {
    for (const SlotId slot : tree.slots_of(edges[i])) {
      if (const NodeId child = tree.child_at(slot); child != kNoChild)
        edges.push_back(tree.edge(child, learner.best_action(child)));
    }
  }
  std::ranges::sort(edges);
  return edges;
}

std::vector<Candidate> find_candidates(const CountedTree& tree, const EdgeSummaries& summaries,
                                       std::span<const EdgeId> edges, const GrowthRule& rule,
                                       double favour, const kernels::Workers& workers) {
  return gather<Candidate>(edges, workers, [&](EdgeId edge, std::vector<Candidate>& found) {
    const EdgeSummary& summary = summaries[edge];
    if (summary.childless_visits < as_double(rule.least_visits)) return;
    const NodeId node = tree.node_of(edge);
    if (tree.is_last_step(node)) return;
    const double edge_weight = summaries.weight(node) * rule.gamma;
    const auto priority = [&](double visits, double both) {
      const double weight = edge_weight * both;
      const double promise = visits * visits * weight * favour;
      if (visits < as_double(rule.least_visits) || weight < rule.least_weight) return 0.0;
      if (!rule.ranks_by_promise) return visits;
      return promise >= rule.least_promise || visits >= as_double(rule.ample_visits) ? promise : 0;
    };
    if (priority(summary.childless_visits, summary.childless_both) == 0) return;
    tree.for_each_branch(edge, [&](const Branch& branch) {
      const u64 visits = std::min(branch.seen[0], branch.seen[1]);
      if (visits < rule.least_visits || branch.child != kNoChild) return;
      if (const double rank =
              priority(as_double(visits), both_probability(branch.seen, tree.visits(edge)));
          rank > 0)
        found.push_back({{edge, branch.observation}, rank});
    });
  });
}

/// Keeps their order.
void keep_best(std::vector<Candidate>& candidates, std::size_t count) {
  std::vector<std::pair<double, std::size_t>> ranks;
  ranks.reserve(candidates.size());
  for (const Candidate& candidate : candidates)
    ranks.emplace_back(-candidate.priority, ranks.size());
  std::ranges::nth_element(ranks, ranks.begin() + static_cast<std::ptrdiff_t>(count));
  const auto first_left_out = ranks[count];
  std::size_t kept = 0;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (std::pair(-candidates[i].priority, i) < first_left_out) candidates[kept++] = candidates[i];
  }
  candidates.resize(kept);
}

}  // namespace

u64 least_visits(u64 episodes) {
  return std::max(kLeastVisits,
                  static_cast<u64>(std::sqrt(as_double(episodes)) / kRootPerLeastVisit));
}

// The bars rise with the root of the episodes, so the tree and the host's work grow only that fast.
GrowthRule growth_rule(u64 episodes, u64 budget, bool different, double root_value, double gamma,
                       double node_price) {
  const auto spent = as_double(episodes);
  if (!different) return {gamma, least_visits(episodes)};
  return {
      .gamma = gamma,
      .least_visits = kLeastVisits,
      .least_weight = root_value * kLeastWeightShare,
      .least_promise = std::pow(node_price, kPromisePriceExponent) * spent / kEpisodesPerPromise,
      .ample_visits = static_cast<u64>(std::pow(node_price, kAmplePriceExponent) *
                                       std::sqrt(spent) / kRootPerAmpleVisit),
      .favours_policy = episodes >= budget / 10 * kTenthsBeforeFavour,
      .ranks_by_promise = true};
}

bool grow(Tree& tree, const Learner& learner, const GrowthRule& rule,
          const kernels::Workers& workers) {
  const EdgeSummaries& summaries = learner.summaries();
  const std::vector<EdgeId> favoured =
      rule.favours_policy ? policy_edges(tree, learner) : std::vector<EdgeId>();
  std::vector<EdgeId> others;
  std::ranges::set_difference(summaries.changed_edges(), favoured, std::back_inserter(others));
  std::vector<Candidate> candidates =
      find_candidates(tree, summaries, favoured, rule, kPolicyFavour, workers);
  std::ranges::copy(find_candidates(tree, summaries, others, rule, 1, workers),
                    std::back_inserter(candidates));

  const u64 allowed = std::min(rule.allowed_bytes, tree.node_limit_bytes());
  const u64 room = (allowed - std::min(allowed, tree.bytes())) / (tree.bytes() / tree.node_count());
  const bool all_fit = candidates.size() <= room;
  if (!all_fit) keep_best(candidates, room);
  std::vector<BranchId> branches(candidates.size());
  std::ranges::transform(candidates, branches.begin(), &Candidate::branch);
  tree.add_children(branches, workers);
  return all_fit;
}

}  // namespace tracegap::histories
