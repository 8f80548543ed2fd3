#include "host/methods/histories/context_betting.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/methods/histories/findings.hpp"
#include "host/methods/histories/fresh_counts.hpp"
#include "host/stats/tally.hpp"

namespace tracegap::histories {
namespace {

/// Observations and contexts beyond these share their sums. That blunts the bets, and no more.
constexpr u32 kMostTallies = 64;
constexpr u64 kMostPools = u64{1} << 15;
/// Of the tree's memory, what a pool is allowed. A full one takes a sixteenth of it.
constexpr u64 kTreeBytesPerPool = 16 << 10;
/// Below 1, so that no observation can take all of a stake.
constexpr double kMostTilt = 0.9;

u32 folded(u32 observation) {
  return observation % kMostTallies;
}

u64 pool_count(Context context, const TreeSpec& spec) {
  const u64 observations = std::min(spec.observations, kMostTallies);
  const u64 all = spec.actions * (context == Context::kAction ? 1 : observations + 1);
  return std::min({all, kMostPools, spec.max_bytes / kTreeBytesPerPool + 1});
}

}  // namespace

ContextBetting::ContextBetting(Context context, const TreeSpec& spec,
                               const EdgeSummaries& summaries, const kernels::Workers& workers)
    : context_(context),
      summaries_(summaries),
      workers_(workers),
      pools_(pool_count(context, spec)) {}

u32 ContextBetting::pool_of(const TreeShape& tree, EdgeId edge) const {
  const NodeId node = tree.node_of(edge);
  u32 key = tree.action_of(edge);
  if (context_ != Context::kAction && node != kRoot) {
    const auto [action, observation] = tree.last_step(node);
    if (context_ == Context::kStepBefore) key = action;
    key += (folded(observation) + 1) * tree.spec().actions;
  }
  return key % static_cast<u32>(pools_.size());
}

void ContextBetting::read(const RoundData& round, EdgeId edge) {
  fresh_.clear();
  double first = 0;
  double second = 0;
  for_each_fresh(round.tree, edge, round.counts, [&](u32 observation, const auto& count) {
    fresh_.push_back({edge.value, observation, count});
    numbered_ = std::max(numbered_, observation + 1);
    first += count[0];
    second += count[1];
  });
  if (first == 0 || second == 0) return;
  const u32 index = pool_of(round.tree, edge);
  Pool& pool = pools_[index];
  if (!std::exchange(pool.touched, true)) touched_.push_back(index);
  const double all = first + second;
  const double first_share = first / all;
  const double second_share = 1 - first_share;

  if (pool.log_odds && pool.hint > kHint) {
    const auto tilt_of = [&](u32 observation) -> double {
      // A simulator's new observations are numbered as they turn up, which tells their side.
      const bool has_tilt =
          observation < numbered_before_ && folded(observation) < pool.tallies.size();
      return has_tilt ? pool.tallies[folded(observation)].tilt : 0;
    };
    // What both systems show anyway tells nothing, and a bet on it only loses.
    double usual = 0;
    round.tree.for_each_branch(edge, [&](const Branch& branch) {
      usual += as_double(branch.seen[0] + branch.seen[1]) * tilt_of(branch.observation);
    });
    usual /= as_double(round.tree.visits(edge)[0] + round.tree.visits(edge)[1] + 1);
    for (const kernels::NovelCount& each : fresh_) {
      const double tilt = std::clamp(tilt_of(each.observation) - usual, -kMostTilt, kMostTilt);
      pool.log_e_value += stats::log_tilted_payoff(each.count[0], each.count[1], first_share, tilt);
    }
  }

  const double spread = first_share * second_share / (all - 1);
  for (const kernels::NovelCount& each : fresh_) {
    const u32 place = folded(each.observation);
    if (place >= pool.tallies.size()) pool.tallies.resize(place + 1);
    Tally& tally = pool.tallies[place];
    const double seen = as_double(u64{each.count[0]} + each.count[1]);
    tally.excess += static_cast<float>(each.count[0] - first_share * seen);
    tally.variance += static_cast<float>(spread * seen * (all - seen));
    tally.seen += static_cast<float>(seen);
  }
}

void ContextBetting::revise(Pool& pool) {
  float all = 0;
  for (const Tally& tally : pool.tallies) all += tally.seen;
  pool.hint = 0;
  double mean = 0;
  for (Tally& tally : pool.tallies) {
    const float squared_z = tally.squared_z();
    pool.hint = std::max(pool.hint, squared_z);
    const float rate = tally.seen / all;
    // Chance alone gives a squared z-score of 1.
    const float boldness = 1 - 1 / std::max(squared_z, 1.0F);
    tally.tilt = boldness * (1 - rate) * tally.excess / (tally.variance + 1);
    mean += rate * tally.tilt;
  }
  for (Tally& tally : pool.tallies) tally.tilt -= static_cast<float>(mean);
}

double ContextBetting::update(const RoundData& round) {
  numbered_before_ = numbered_;
  for (const EdgeId edge : round.edges.first(std::min(most_edges_, round.edges.size())))
    read(round, edge);
  for (const u32 index : touched_) {
    Pool& pool = pools_[index];
    if (pool.log_odds) stakes_.settle(*pool.log_odds, std::exchange(pool.log_e_value, 0));
    pool.touched = false;
    revise(pool);
  }
  // The strongest hints get the best odds. All are fixed here, before the round that they are for.
  std::erase_if(touched_, [&](u32 index) { return pools_[index].log_odds.has_value(); });
  std::ranges::sort(touched_, {}, [&](u32 index) { return std::pair(-pools_[index].hint, index); });
  for (const u32 index : touched_) {
    if (pools_[index].hint > stakes_.opening_hint()) pools_[index].log_odds = stakes_.open();
  }
  touched_.clear();
  return stakes_.log_wealth();
}

std::optional<Finding> ContextBetting::finding(const CountedTree& tree,
                                               const SystemPair& systems) const {
  const auto richest = std::ranges::max_element(pools_, {}, &Pool::log_odds);
  const auto telling = std::ranges::max_element(richest->tallies, {}, &Tally::squared_z);
  std::vector<Lead> leads;
  for (const EdgeId edge : tree.edges()) {
    if (&pools_[pool_of(tree, edge)] != &*richest) continue;
    const Totals& visits = tree.visits(edge);
    tree.for_each_branch(edge, [&](const Branch& branch) {
      if (folded(branch.observation) != telling - richest->tallies.begin()) return;
      const double excess = (as_double(branch.seen[0]) * as_double(visits[1]) -
                             as_double(branch.seen[1]) * as_double(visits[0])) /
                            as_double(visits[0] + visits[1] + 1);
      if (excess * telling->excess > 0)
        leads.push_back({{edge, branch.observation}, std::abs(excess)});
    });
  }
  return find_witness(tree, systems, summaries_, workers_, std::move(leads));
}

}  // namespace tracegap::histories
