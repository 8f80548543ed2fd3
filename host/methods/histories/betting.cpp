#include "host/methods/histories/betting.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "host/methods/histories/findings.hpp"
#include "host/methods/histories/fresh_counts.hpp"
#include "host/methods/tree/passes.hpp"
#include "host/stats/tally.hpp"

namespace tracegap::histories {
namespace {

using Pair = std::array<double, 2>;

Pair as_doubles(const Totals& counts) {
  return {as_double(counts[0]), as_double(counts[1])};
}

/// An observation that a bet singles out, or all the others together.
struct Category {
  Pair earlier;  ///< Each system's rate before this round.
  Pair fresh;    ///< This round's counts.
  double boldness;
};

/// The guesses at each side's chances are fixed before the round.
double log_e_value(std::vector<Category>& categories, const Pair& earlier_visits,
                   const Pair& fresh) {
  const double earlier_total = earlier_visits[0] + earlier_visits[1];
  Pair sums{};
  for (Category& category : categories) {
    Pair& guess = category.earlier;
    const double pooled =
        (guess[0] * earlier_visits[0] + guess[1] * earlier_visits[1]) / earlier_total;
    for (std::size_t i = 0; i < 2; ++i) {
      // Half a count keeps every guess above 0.
      guess[i] =
          std::max(pooled + category.boldness * (guess[i] - pooled), 0.0) + 0.5 / earlier_total;
      sums[i] += guess[i];
    }
  }
  const double first_share = fresh[0] / (fresh[0] + fresh[1]);
  double log_value = 0;
  for (const auto& [guess, count, boldness] : categories) {
    log_value += stats::log_tilted_payoff(
        count[0], count[1], first_share,
        stats::tilt_for(guess[0] / sums[0], guess[1] / sums[1], first_share));
  }
  return log_value;
}

/// Empty if the edge has no hint, or this round did not bring both systems there.
std::optional<double> bet(const CountedTree& tree, EdgeId edge, const kernels::Counts& round,
                          std::vector<Category>& categories) {
  const Pair visits = as_doubles(tree.visits(edge));
  const Pair per_visit{1 / visits[0], 1 / visits[1]};
  const double per_total = 1 / (visits[0] + visits[1]);
  const double scale = kHint * (per_visit[0] + per_visit[1]);
  categories.clear();
  tree.for_each_branch(edge, [&](const Branch& branch) {
    const Pair seen = as_doubles(branch.seen);
    const Pair rates{seen[0] * per_visit[0], seen[1] * per_visit[1]};
    const double pooled = (seen[0] + seen[1]) * per_total;
    const double gap_squared = (rates[0] - rates[1]) * (rates[0] - rates[1]);
    const double bar = scale * std::max(pooled * (1 - pooled), per_total);
    if (gap_squared <= bar) return;
    const kernels::CountPair& fresh = round.slots[branch.slot.value];
    categories.push_back({rates, as_doubles({fresh[0], fresh[1]}), 1 - bar / gap_squared});
  });
  if (categories.empty()) return std::nullopt;
  const Pair fresh = as_doubles(fresh_visits(tree, edge, round));
  if (fresh[0] == 0 || fresh[1] == 0) return std::nullopt;

  Category rest{{1, 1}, fresh, 0};
  for (const Category& category : categories) {
    for (std::size_t i = 0; i < 2; ++i) {
      rest.earlier[i] -= category.earlier[i];
      rest.fresh[i] -= category.fresh[i];
    }
    rest.boldness = std::max(rest.boldness, category.boldness);
  }
  categories.push_back(rest);
  return log_e_value(categories, visits, fresh);
}

}  // namespace

double BettingTest::update(const RoundData& round) {
  const CountedTree& tree = round.tree;
  struct Bet {
    u32 depth;
    EdgeId edge;
    double log_value;
  };
  log_odds_.resize(tree.edge_count());
  const double opening_hint = stakes_.opening_hint();
  auto bets = gather<Bet>(round.edges, workers_, [&](EdgeId edge, std::vector<Bet>& found) {
    if (summaries_[edge].hint <= (log_odds_[edge] ? kHint : opening_hint)) return;
    thread_local std::vector<Category> categories;
    if (const auto log_value = bet(tree, edge, round.counts, categories))
      found.push_back({tree.node(tree.node_of(edge)).depth, edge, *log_value});
  });
  // An edge's opening odds depend on the edges settled before it. Those must not be deeper ones,
  // since whether they were reached depends on what this edge showed.
  std::ranges::stable_sort(bets, {}, &Bet::depth);

  for (const Bet& settled : bets) {
    std::optional<float>& log_odds = log_odds_[settled.edge];
    if (!log_odds) log_odds = stakes_.open();
    stakes_.settle(*log_odds, settled.log_value);
  }
  return stakes_.log_wealth();
}

std::optional<Finding> BettingTest::finding(const CountedTree& tree,
                                            const SystemPair& systems) const {
  return find_witness(tree, systems, summaries_, workers_);
}

}  // namespace tracegap::histories
