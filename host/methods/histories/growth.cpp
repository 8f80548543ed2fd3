#include "host/methods/histories/growth.hpp"

#include <algorithm>

#include "host/methods/tree/passes.hpp"

namespace tracegap::histories {

bool grow(Tree& tree, const EdgeSummaries& summaries, const GrowthRule& rule, u64 max_bytes,
          const kernels::Workers& workers) {
  constexpr double kFavour = 1e6;
  const auto find_children = [&](EdgeId edge, std::vector<RankedBranch>& found) {
    const EdgeSummary& summary = summaries[edge];
    if (summary.childless_visits < rule.least_visits) return;
    const NodeId node = tree.node_of(edge);
    if (tree.is_last_step(node)) return;
    const double favour = std::ranges::binary_search(rule.favoured, edge) ? kFavour : 1;
    const auto priority = [&](double visits, double both) {
      const double weight = summaries.weight(node) * summaries.gamma() * both;
      if (visits < rule.least_visits || weight < rule.least_weight) return 0.0;
      if (rule.least_promise == 0) return visits;
      const double promise = visits * visits * weight * favour;
      return promise >= rule.least_promise || visits >= rule.ample_visits ? promise : 0;
    };
    if (priority(summary.childless_visits, summary.childless_both) == 0) return;
    tree.for_each_branch(edge, [&](const Branch& branch) {
      const double visits = as_double(std::ranges::min(branch.seen));
      if (visits < rule.least_visits || branch.child != kNoChild) return;
      const double rank = priority(visits, both_probability(branch.seen, tree.visits(edge)));
      if (rank > 0) found.push_back({rank, {edge, branch.observation}});
    });
  };
  auto found = gather<RankedBranch>(summaries.changed_edges(), workers, find_children);
  const u64 room =
      (max_bytes - std::min(max_bytes, tree.bytes())) / (tree.bytes() / tree.node_count());
  const bool all_fit = found.size() <= room;
  if (!all_fit) {
    keep_highest(found, room);
    // Neighbours in the tree are then neighbours in memory.
    std::ranges::sort(found, {}, &RankedBranch::branch);
  }
  std::vector<BranchId> branches(found.size());
  std::ranges::transform(found, branches.begin(), &RankedBranch::branch);
  tree.add_children(branches, workers);
  return all_fit;
}

}  // namespace tracegap::histories
