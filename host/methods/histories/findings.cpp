#include "host/methods/histories/findings.hpp"

#include <algorithm>
#include <cmath>

#include "host/methods/tree/passes.hpp"
#include "host/stats/tally.hpp"

namespace tracegap::histories {
namespace {

/// Chance seldom gives a squared z-score of 2 log(slots) anywhere. This makes it 150 times rarer.
constexpr double kWitnessMargin = 10;
/// A gap is ranked less this many standard errors, or a thinly tried detour would win by luck.
constexpr double kWitnessCaution = 3;
/// Each candidate costs a forward pass through both models.
constexpr std::size_t kMostTried = 32;
constexpr double kNearlyAll = 0.99;

/// Hoeffding's bound, joined over the systems, the actions, the observations and every number of
/// visits that an action might have had, since the policy chose that number as it went.
double first_step_bound(const Tree& tree, double alpha) {
  const TreeSpec& spec = tree.spec();
  double bound = 0;
  for (const EdgeId edge : tree.choices(kRoot)) {
    const Totals& visits = tree.visits(edge);
    if (visits[0] == 0 || visits[1] == 0) return 1;
    std::array<double, 2> unrecorded{1, 1};
    double widest_gap = 0;
    tree.for_each_branch(edge, [&](const Branch& branch) {
      const auto [first, second] = rates_of(branch.seen, visits);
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

std::optional<Finding> find_witness(const Tree& tree, const SystemPair& systems,
                                    const EdgeSummaries& summaries, const BetFamily& bets,
                                    const kernels::Workers& workers) {
  const double notable = 2 * std::log(tree.slot_count()) + kWitnessMargin;
  std::optional<Finding> first_tried;
  for (const bool by_bets : {false, true}) {
    auto gaps = gather<RankedBranch>(tree.edges(), workers, [&](EdgeId edge, auto& found) {
      if (!by_bets && summaries[edge].hint < notable) return;
      const std::array visits = as_doubles(tree.visits(edge));
      tree.for_each_branch(edge, [&](const Branch& branch) {
        const BranchId id{edge, branch.observation};
        const auto [x, y] = as_doubles(branch.seen);
        const auto tally = stats::Tally::of_shares(x, x + y, visits[0], visits[0] + visits[1]);
        if (by_bets) {
          const double winnings = tally.excess == 0 ? 0 : tally.excess * bets.tilt(tree, id);
          if (winnings > 0) found.push_back({winnings, id});
        } else if (const double surprise = tally.squared_surprise(); surprise >= notable) {
          const double gap =
              (x / visits[0] - y / visits[1]) * (1 - kWitnessCaution / std::sqrt(surprise));
          found.push_back({summaries.weight(tree.node_of(edge)) * gap * gap, id});
        }
      });
    });
    keep_highest(gaps, kMostTried);
    for (const RankedBranch& gap : gaps) {
      Finding finding = finding_at(gap.branch, tree, systems);
      if (finding.witness && separates(*finding.witness)) return finding;
      if (!first_tried) first_tried = std::move(finding);
    }
  }
  return first_tried;
}

// Follows a tester who acts at random, level by level, for as long as it keeps to tried edges.
Search describe_search(const Tree& tree, double alpha) {
  const TreeSpec& spec = tree.spec();
  Search search{tree.node_count(), 0, first_step_bound(tree, alpha), tree.memory_limited()};
  ByNode<double> chances;
  chances.assign(tree.node_count(), 0);
  chances[kRoot] = 1;
  double ended = 0;
  double tried = 0;
  // The reset is no step of a test.
  const u32 reset = spec.reset_step ? 1 : 0;
  u32 steps = 0;
  for (const std::vector<NodeId>& level : tree.levels()) {
    ++steps;
    tried = ended;
    for (const NodeId node : level) {
      const double chance = chances[node] / as_double(tree.choices(node).size());
      const bool may_end = (spec.ends || tree.is_scripted()) && !tree.is_last_step(node);
      for (const EdgeId edge : tree.choices(node)) {
        const Totals& visits = tree.visits(edge);
        if (!has_clones(visits)) continue;
        search.depth = steps - reset;
        tried += chance;
        if (!may_end && !tree.node(node).has_children) continue;
        tree.for_each_branch(edge, [&](const Branch& branch) {
          if (branch.child != kNoChild) {
            chances[branch.child] = chance * pooled_rate(branch.seen, visits);
          } else if (may_end && branch.seen != Totals{} &&
                     !tree.may_go_on({edge, branch.observation})) {
            ended += chance * pooled_rate(branch.seen, visits);
          }
        });
      }
    }
    if (tried >= kNearlyAll) search.covered_depth = steps - reset;
  }
  search.covered = std::min(steps == spec.horizon ? tried : ended, 1.0);
  if (search.covered >= kNearlyAll) search.covered_depth = spec.horizon - reset;
  return search;
}

}  // namespace tracegap::histories
