#include "host/estimate/findings.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "host/estimate/gaps.hpp"
#include "host/estimate/passes.hpp"
#include "host/estimate/reward.hpp"
#include "host/model/accumulator.hpp"

namespace tracegap::estimate {
namespace {

/// Hoeffding's bound, joined over the systems, the actions, the observations and every number of
/// visits that an action might have had, since the policy chose that number as it went.
double first_step_bound(const Tree& tree, double alpha) {
  const TreeShape& shape = tree.shape();
  double bound = 0;
  for (u32 edge = 0; edge < shape.actions; ++edge) {
    if (tree.forced_action(kRoot).value_or(edge) != edge) continue;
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
      const double events = 4.0 * shape.actions * shape.observations * n * (n + 1);
      slack += std::sqrt(std::log(events / alpha) / (2 * n));
    }
    bound = std::max(bound, std::max({widest_gap, unrecorded[0], unrecorded[1]}) + slack);
  }
  return std::min(bound, 1.0);
}

}  // namespace

bool separates(const Witness& witness) {
  return separated(witness.p_first, witness.p_second);
}

ChancePair chances_at(u32 edge, const Tree& tree, const SystemPair& systems) {
  if (auto exact = systems.chances_after(tree.history(tree.node_of(edge)), tree.action_of(edge)))
    return std::move(*exact);
  ChancePair rates;
  for (std::size_t side = 0; side < 2; ++side) {
    tree.for_each_branch(edge, [&](const Branch& branch) {
      if (branch.seen[side] == 0) return;
      rates[side].push_back(
          {branch.observation, as_double(branch.seen[side]) / as_double(tree.visits(edge)[side])});
    });
    consolidate(rates[side]);
  }
  return rates;
}

Witness witness_at(const Spot& spot, const Tree& tree, const SystemPair& systems) {
  std::vector<IndexedStep> trace = tree.history(tree.node_of(spot.edge));
  trace.push_back({tree.action_of(spot.edge), spot.observation});
  return make_witness(systems.alphabet(), trace, chances_at(spot.edge, tree, systems));
}

void describe_tree(const Tree& tree, const SystemPair& systems, u32 edge, Details& details) {
  for (u32 node = 0; node < tree.nodes(); ++node) {
    const u64 visits = tree.node_visits(node);
    ++details.visits[visits < 10 ? 0 : visits < 100 ? 1 : visits < 1000 ? 2 : 3];
  }
  const Alphabet& alphabet = systems.alphabet();
  details.test = alphabet.spell(tree.history(tree.node_of(edge)));
  const bool at_reset = alphabet.reset_step && details.test.empty();
  details.test.push_back({at_reset ? "" : alphabet.actions[tree.action_of(edge)], ""});
  const ChancePair chances = chances_at(edge, tree, systems);
  for_each_of_either(chances[0], chances[1], [&](u32 observation, double first, double second) {
    details.chances.push_back({alphabet.observations[observation], first, second});
  });
}

std::optional<Spot> find_witness(const Tree& tree, const SystemPair& systems, double gamma,
                                 const kernels::Workers& workers) {
  std::vector<Gap> gaps = find_gaps(tree, notable_surprise(tree) + 8, workers);
  const std::vector<double> weights = node_weights(tree, gamma);
  std::ranges::stable_sort(gaps, std::greater(), [&](const Gap& gap) {
    // Less three standard errors, or a thinly tried detour would win by luck.
    const double sure_gap = (gap.first_rate - gap.second_rate) * (1 - 3 / std::sqrt(gap.surprise));
    return weights[tree.node_of(gap.edge)] * sure_gap * sure_gap;
  });
  if (gaps.empty()) gaps = find_gaps(tree, 1, workers);
  if (gaps.empty()) return std::nullopt;

  constexpr std::size_t kMostTried = 32;
  for (const Gap& gap : std::span(gaps).first(std::min(kMostTried, gaps.size()))) {
    if (const Spot spot{gap.edge, gap.observation}; separates(witness_at(spot, tree, systems)))
      return spot;
  }
  return Spot{gaps.front().edge, gaps.front().observation};
}

Search describe_search(const Tree& tree, double alpha) {
  u32 depth = 0;
  for (u32 edge = 0; edge < tree.edges(); ++edge) {
    if (has_clones(tree.visits(edge)))
      depth = std::max(depth, tree.node(tree.node_of(edge)).depth + 1);
  }
  if (tree.shape().reset_step && depth > 0) --depth;
  return {tree.nodes(), depth, first_step_bound(tree, alpha), tree.memory_limited()};
}

}  // namespace tracegap::estimate
