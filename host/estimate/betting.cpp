#include "host/estimate/betting.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "host/estimate/findings.hpp"
#include "host/estimate/reward.hpp"
#include "host/tree/passes.hpp"

namespace tracegap::estimate {
namespace {

using Pair = std::array<double, 2>;

/// An observation is a hint when its squared z-score passes this. Only the gap beyond it is bet on.
constexpr double kHint = 1.5;

Pair as_doubles(const Totals& counts) {
  return {as_double(counts[0]), as_double(counts[1])};
}

/// An observation that a bet singles out, or all the others together.
struct Category {
  Pair earlier;  ///< Each system's rate before this round.
  Pair fresh;    ///< This round's counts.
  double boldness;
};

Totals fresh_visits(const CountedTree& tree, EdgeId edge, const kernels::Counts& round) {
  Totals fresh{};
  const auto add = [&](const kernels::CountPair& count) {
    fresh[0] += count[0];
    fresh[1] += count[1];
  };
  for (const SlotId slot : tree.slots_of(edge)) add(round.slots[slot.value]);
  for (auto novel =
           std::ranges::lower_bound(round.novel, edge.value, {}, &kernels::NovelCount::edge);
       novel != round.novel.end() && novel->edge == edge.value; ++novel) {
    add(novel->count);
  }
  return fresh;
}

/// The log of the product of (q/m)^count: the two-sample e-value of Turner, Ly and Grünwald. It is
/// valid for any guesses q that are fixed before the round and sum to 1.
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
  double log_value = 0;
  for (const Category& category : categories) {
    const Pair guess{category.earlier[0] / sums[0], category.earlier[1] / sums[1]};
    const double mixed = (fresh[0] * guess[0] + fresh[1] * guess[1]) / (fresh[0] + fresh[1]);
    for (std::size_t i = 0; i < 2; ++i) {
      if (category.fresh[i] > 0)
        log_value += category.fresh[i] * std::log1p((guess[i] - mixed) / mixed);
    }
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

/// log(1 + e^x)
double softplus(double x) {
  return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
}

/// The odds shrink just fast enough that their sum stays small over any number of edges. That sum
/// is the most that all the false hints together can take from the log of the wealth.
float opening_log_odds(u64 rank) {
  const auto k = static_cast<double>(rank);
  return static_cast<float>(-std::log(k * (1 + std::log(k))));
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
  // The more edges are backed, the less a weak hint at another could ever pay.
  const double opening_hint = kHint + std::log1p(static_cast<double>(edges_backed_));
  auto bets = gather<Bet>(round.edges, workers_, [&](EdgeId edge, std::vector<Bet>& found) {
    if (summaries_[edge].hint <= (log_odds_[edge] ? kHint : opening_hint)) return;
    thread_local std::vector<Category> categories;
    if (const auto log_value = bet(tree, edge, round.counts, categories))
      found.push_back({tree.node(tree.node_of(edge)).depth, edge, *log_value});
  });
  // An edge's opening odds depend on the edges settled before it. Those must not be deeper ones,
  // since whether they were reached depends on what this edge showed.
  std::ranges::stable_sort(bets, {}, &Bet::depth);

  // Staking the share s = odds / (1 + odds) multiplies the wealth by 1 - s + s * E.
  for (const Bet& settled : bets) {
    std::optional<float>& odds = log_odds_[settled.edge];
    const float log_odds = odds ? *odds : opening_log_odds(++edges_backed_);
    log_wealth_ += softplus(log_odds + settled.log_value) - softplus(log_odds);
    odds = log_odds + static_cast<float>(settled.log_value);
  }
  return log_wealth_;
}

std::optional<Finding> BettingTest::finding(const CountedTree& tree,
                                            const SystemPair& systems) const {
  return find_witness(tree, systems, summaries_, workers_);
}

}  // namespace tracegap::estimate
