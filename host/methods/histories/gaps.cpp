#include "host/methods/histories/gaps.hpp"

#include <cmath>

#include "host/methods/tree/passes.hpp"

namespace tracegap::histories {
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

std::vector<Gap> find_gaps(const CountedTree& tree, const EdgeSummaries& summaries,
                           std::span<const EdgeId> edges, double least_surprise,
                           const kernels::Workers& workers) {
  return gather<Gap>(edges, workers, [&](EdgeId edge, std::vector<Gap>& found) {
    // Pearson's statistic is cheap, and at least half of the surprise.
    if (summaries[edge].hint <= least_surprise / 2) return;
    const auto n1 = as_double(tree.visits(edge)[0]);
    const auto n2 = as_double(tree.visits(edge)[1]);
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
  });
}

}  // namespace tracegap::histories
