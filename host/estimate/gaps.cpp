#include "host/estimate/gaps.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "host/estimate/reward.hpp"
#include "host/tree/passes.hpp"

namespace tracegap::estimate {
namespace {

/// One system's part of the statistic.
double deviance(double seen, double visits, double pooled) {
  const auto term = [](double count, double expected) {
    return count > 0 ? count * std::log(count / expected) : 0;
  };
  return 2 * (term(seen, visits * pooled) + term(visits - seen, visits * (1 - pooled)));
}

}  // namespace

double notable_surprise(const CountedTree& tree) {
  return 2 * std::log(tree.slot_count()) + 2;
}

std::vector<Gap> find_gaps(const CountedTree& tree, double least_surprise,
                           const kernels::Workers& workers,
                           const std::function<bool(NodeId node)>& only) {
  auto gaps = gather_from_nodes<Gap>(tree, workers, [&](NodeId node, std::vector<Gap>& found) {
    if (only && !only(node)) return;
    for (const EdgeId edge : tree.edges_of(node)) {
      if (!has_clones(tree.visits(edge))) continue;
      const auto n1 = as_double(tree.visits(edge)[0]);
      const auto n2 = as_double(tree.visits(edge)[1]);
      // Pearson's statistic is cheap, and at least half of the surprise.
      const double pearson_bar = least_surprise / 2 * n1 * n2 / (n1 + n2);
      tree.for_each_branch(edge, [&](const Branch& branch) {
        const auto x = as_double(branch.seen[0]);
        const auto y = as_double(branch.seen[1]);
        const double cross = x * n2 - y * n1;
        if (cross * cross <= pearson_bar * (x + y) * (n1 + n2 - x - y)) return;
        const double pooled = (x + y) / (n1 + n2);
        const double surprise = deviance(x, n1, pooled) + deviance(y, n2, pooled);
        if (surprise >= least_surprise) {
          found.push_back({edge, branch.observation, x / n1, y / n2, surprise});
        }
      });
    }
  });
  std::ranges::stable_sort(gaps, std::greater(), &Gap::surprise);
  return gaps;
}

}  // namespace tracegap::estimate
