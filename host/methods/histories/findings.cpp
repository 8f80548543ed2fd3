#include "host/methods/histories/findings.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>

#include "host/methods/histories/coverage.hpp"
#include "host/methods/histories/gaps.hpp"
#include "host/methods/histories/reward.hpp"
#include "host/methods/tree/findings.hpp"
#include "host/methods/tree/passes.hpp"

namespace tracegap::histories {
namespace {

/// Beyond a notable surprise, this makes a fluke about 50 times less likely again.
constexpr double kWitnessMargin = 8;
/// A gap is ranked less this many standard errors, or a thinly tried detour would win by luck.
constexpr double kWitnessCaution = 3;
/// Each candidate costs a forward pass through both models.
constexpr std::size_t kMostTried = 32;

/// Hoeffding's bound, joined over the systems, the actions, the observations and every number of
/// visits that an action might have had, since the policy chose that number as it went.
double first_step_bound(const CountedTree& tree, double alpha) {
  const TreeSpec& spec = tree.spec();
  double bound = 0;
  for (const EdgeId edge : tree.edges_of(kRoot)) {
    if (tree.forced_action(kRoot).value_or(tree.action_of(edge)) != tree.action_of(edge)) continue;
    const Totals& visits = tree.visits(edge);
    if (visits[0] == 0 || visits[1] == 0) return 1;
    std::array<double, 2> unrecorded{1, 1};
    double widest_gap = 0;
    tree.for_each_branch(edge, [&](const Branch& branch) {
      const double first = as_double(branch.seen[0]) / as_double(visits[0]);
      const double second = as_double(branch.seen[1]) / as_double(visits[1]);
      widest_gap = std::max(widest_gap, std::abs(first - second));
      unrecorded = {unrecorded[0] - first, unrecorded[1] - second};
    });
    double slack = 0;
    for (const u64 count : visits) {
      const auto n = as_double(count);
      const double events = 4.0 * spec.actions * spec.observations * n * (n + 1);
      slack += std::sqrt(std::log(events / alpha) / (2 * n));
    }
    bound = std::max(bound, std::max({widest_gap, unrecorded[0], unrecorded[1]}) + slack);
  }
  return std::min(bound, 1.0);
}

}  // namespace

std::optional<Finding> find_witness(const CountedTree& tree, const SystemPair& systems,
                                    const EdgeSummaries& summaries, const kernels::Workers& workers,
                                    std::vector<Lead> leads) {
  std::vector<EdgeId> edges;
  for (const EdgeId edge : tree.edges()) edges.push_back(edge);
  std::vector<Gap> gaps =
      find_gaps(tree, summaries, edges, notable_surprise(tree) + kWitnessMargin, workers);
  const bool notable = !gaps.empty();
  if (!notable) gaps = find_gaps(tree, summaries, edges, 1, workers);

  const auto rank = [&](const Gap& gap) {
    const double sure_gap =
        (gap.first_rate - gap.second_rate) * (1 - kWitnessCaution / std::sqrt(gap.surprise));
    const double worth =
        notable ? summaries.weight(tree.node_of(gap.edge)) * sure_gap * sure_gap : 0;
    return std::tuple(-worth, -gap.surprise, gap.edge, gap.observation);
  };
  const std::span tried = std::span(gaps).first(std::min(kMostTried, gaps.size()));
  std::ranges::partial_sort(gaps, gaps.begin() + std::ssize(tried), {}, rank);
  std::ranges::stable_sort(leads, std::greater(), &Lead::strength);
  std::vector<BranchId> places;
  for (const Lead& lead : std::span(leads).first(std::min(kMostTried, leads.size())))
    places.push_back(lead.branch);
  auto place = notable ? places.begin() : places.end();
  for (const Gap& gap : tried) place = places.insert(place, {gap.edge, gap.observation}) + 1;

  std::optional<Finding> best;
  for (const BranchId& branch : places) {
    Finding finding = finding_at(branch, tree, systems);
    if (finding.witness && separates(*finding.witness)) return finding;
    if (!best) best = std::move(finding);
  }
  return best;
}

Search describe_search(const CountedTree& tree, double alpha) {
  u32 depth = 0;
  for (auto level = tree.levels().rbegin(); level != tree.levels().rend() && depth == 0; ++level) {
    for (const NodeId node : *level) {
      for (const EdgeId edge : tree.edges_of(node)) {
        if (has_clones(tree.visits(edge))) depth = tree.node(node).depth + 1;
      }
    }
  }
  if (tree.spec().reset_step && depth > 0) --depth;
  const Covered covered = covered_by(tree);
  return {tree.node_count(),     depth,         first_step_bound(tree, alpha),
          tree.memory_limited(), covered.share, covered.depth};
}

}  // namespace tracegap::histories
