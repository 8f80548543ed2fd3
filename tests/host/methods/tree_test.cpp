#include "host/methods/tree/tree.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <map>
#include <random>

#include "host/methods/histories/bets.hpp"
#include "host/methods/histories/steering.hpp"
#include "host/methods/tree/passes.hpp"
#include "host/stats/reward.hpp"

namespace tracegap::histories {
namespace {

using kernels::NovelCount;
using Novel = std::vector<NovelCount>;

TEST(Tree, KeepsCountsAndChildrenWhileRowsWiden) {
  std::mt19937_64 random(1);
  for (const u32 observations : {2U, 21U, 300U, 60'000U}) {
    Tree tree({2, observations, 5, u64{1} << 30});
    std::map<std::pair<u32, u32>, std::pair<Totals, NodeId>> expected;
    for (int i = 0; i < 400; ++i) {
      const NovelCount entry{static_cast<u32>(random() % std::min(tree.edge_count(), 8U)),
                             static_cast<u32>(random() % observations),
                             {1, static_cast<u32>(random() % 9)}};
      tree.add(Novel{entry});
      auto& [seen, child] = expected[{entry.edge, entry.observation}];
      seen = {seen[0] + entry.count[0], seen[1] + entry.count[1]};
      if (i % 10 == 0) child = tree.ensure_child({EdgeId(entry.edge), entry.observation});
    }
    decltype(expected) found;
    for (u32 edge = 0; edge < tree.edge_count(); ++edge) {
      tree.for_each_branch(EdgeId(edge), [&](const Branch& branch) {
        if (branch.seen[0] > 0) found[{edge, branch.observation}] = {branch.seen, branch.child};
      });
    }
    EXPECT_EQ(found, expected);
  }
}

TEST(Tree, FindsTheEdgesThatARoundTouched) {
  Tree tree({2, 2, 3, 1 << 20});
  tree.add(Novel{{0, 0, {1, 1}}, {0, 1, {1, 1}}, {1, 0, {1, 1}}});
  const NodeId left_out = tree.ensure_child({EdgeId(0), 0});
  const NodeId reached = tree.ensure_child({EdgeId(0), 1});
  const EdgeId deep = tree.edge(reached, 1);
  tree.add(Novel{{tree.edge(left_out, 0).value, 0, {1, 1}}, {deep.value, 0, {1, 1}}});
  tree.take_changed_edges();

  kernels::Counts round;
  round.reset(tree.slot_count());
  round.slots[tree.find({EdgeId(0), 1}).value_or(Branch{}).slot.value] = {0, 3};
  round.slots[tree.find({deep, 0}).value_or(Branch{}).slot.value] = {0, 2};
  round.novel = {{tree.edge(reached, 0).value, 1, {0, 1}}};
  const std::vector expected{EdgeId(0), tree.edge(reached, 0), deep};
  EXPECT_EQ(tree.absorb(round, kernels::Workers(1)), 6U);
  EXPECT_EQ(tree.take_changed_edges(), expected);
  EXPECT_TRUE(tree.take_changed_edges().empty());
}

TEST(Tree, StopsAtTheHorizon) {
  Tree tree({1, 1, 2, 1 << 20});
  tree.add(Novel{{0, 0, {1, 1}}});
  const NodeId child = tree.ensure_child({EdgeId(0), 0});
  ASSERT_NE(child, kNoChild);
  tree.add(Novel{{tree.edge(child, 0).value, 0, {1, 1}}});
  EXPECT_EQ(tree.ensure_child({tree.edge(child, 0), 0}), kNoChild);
  EXPECT_FALSE(tree.memory_limited());
}

TEST(Tree, CountsVisitsEvenWhenAnObservationFindsNoRoom) {
  Tree tree({1, 1000, 2, 2000});
  for (u32 observation = 0; observation < 1000; ++observation)
    tree.add(Novel{{0, observation, {1, 2}}});
  EXPECT_TRUE(tree.memory_limited());
  EXPECT_LT(tree.slot_count(), 100U);
  EXPECT_EQ(tree.visits(EdgeId(0)), (Totals{1000, 2000}));
}

TEST(Steering, MixesTheTestersByHowOftenEachArrives) {
  Tree tree({2, 1, 3, 1 << 20});
  tree.add(Novel{{1, 0, {1, 1}}});
  const NodeId child = tree.ensure_child({EdgeId(1), 0});
  steer(tree, std::vector<Destination>{{tree.edge(child, 0), 0.2}});
  // The uniform tester has 0.8 of the episodes, so 0.4 come to the child with it and 0.2 steered.
  EXPECT_NEAR(tree.policy().probabilities(kRoot)[1], 0.6, 1e-9);
  EXPECT_NEAR(tree.policy().probabilities(child)[0], (0.2 + 0.2) / 0.6, 1e-9);
}

double binomial(u32 n, u32 k, double p) {
  return std::tgamma(n + 1) / std::tgamma(k + 1) / std::tgamma(n - k + 1) * std::pow(p, k) *
         std::pow(1 - p, n - k);
}

TEST(Reward, IsUnbiased) {
  double mean = 0;
  for (u32 x = 0; x <= 2; ++x) {
    for (u32 y = 0; y <= 5; ++y) {
      stats::StepReward reward{{2, 5}};
      reward.add(x / 2.0, y / 5.0);
      reward.add(1 - x / 2.0, 1 - y / 5.0);
      mean += binomial(2, x, 0.745) * binomial(5, y, 0.625) * reward.mean();
    }
  }
  EXPECT_NEAR(mean, 2 * 0.12 * 0.12, 1e-12);
}

TEST(Reward, IsUnbiasedAgainstExactChances) {
  double mean = 0;
  for (u32 x = 0; x <= 3; ++x) {
    stats::StepReward reward{{3, std::numeric_limits<double>::infinity()}};
    reward.add(x / 3.0, 0.625);
    reward.add(1 - x / 3.0, 0.375);
    mean += binomial(3, x, 0.745) * reward.mean();
  }
  EXPECT_NEAR(mean, 2 * 0.12 * 0.12, 1e-12);
}

TEST(EdgeSummaries, HoldTheDefinitionsForRowsOfAnyWidth) {
  for (const u32 observations : {2U, 3U, 4U, 7U}) {
    // The first system shows observation 0 half of the time, and the second never.
    Tree tree({1, observations, 2, 1 << 20});
    const u32 others = observations - 1;
    Novel counts{{0, 0, {100 * others, 0}}};
    for (u32 other = 1; other < observations; ++other) counts.push_back({0, other, {100, 200}});
    tree.add(counts);
    const NodeId child = tree.ensure_child({EdgeId(0), others});
    EdgeSummaries summaries(0.5);
    summaries.update(tree, kernels::Workers(1));

    const double n = 200.0 * others;
    double reward = 0;
    for (const NovelCount& entry : counts) {
      const double x = entry.count[0];
      const double y = entry.count[1];
      reward += (x * (x - 1) + y * (y - 1)) / (n * (n - 1)) - 2 * x * y / (n * n);
    }
    const EdgeSummary& summary = summaries[EdgeId(0)];
    EXPECT_NEAR(summary.reward, reward, 1e-6);
    EXPECT_NEAR(summary.hint, 0.25 / (0.25 * 0.75 * 2 / n), 1e-3);
    EXPECT_EQ(summary.childless_visits, others == 1 ? 0 : 100);
    EXPECT_NEAR(summaries.step_weight(child), 0.5 * 0.5 / others / others, 1e-6);
  }
}

/// The wealth after one round of 4 and 7 steps, in which the first observation came x and y times.
double wealth_after(u32 x, u32 y) {
  Tree tree({1, 3, 1, 1 << 20});
  tree.add(Novel{{0, 0, {9, 2}}, {0, 1, {1, 8}}});
  kernels::Counts round;
  round.reset(tree.slot_count());
  round.slots[tree.find({EdgeId(0), 0}).value_or(Branch{}).slot.value] = {x, y};
  round.novel = {{0, 2, {4 - x, 7 - y}}};
  const kernels::Workers workers(1);
  EdgeSummaries summaries(1);
  summaries.update(tree, workers);
  return std::exp(
      bets_by_edge(summaries, workers)->settle({tree, round, touched_edges(tree, round, workers)}));
}

TEST(Betting, GainsNothingOnAverageFromEquivalentSystems) {
  for (const double p : {0.0, 0.05, 0.3, 0.5, 0.8, 1.0}) {
    double mean = 0;
    for (u32 outcome = 0; outcome < 5 * 8; ++outcome) {
      mean += binomial(4, outcome % 5, p) * binomial(7, outcome / 5, p) *
              wealth_after(outcome % 5, outcome / 5);
    }
    EXPECT_LE(mean, 1 + 1e-12) << p;
  }
  // There was a real bet: it wins when the hint holds, and loses when it is reversed.
  EXPECT_GT(wealth_after(4, 0), 1);
  EXPECT_LT(wealth_after(0, 7), 1);
}

/// The wealth after a round that gives a hint at the root, and one in which a child of it shows
/// the first observation x times in 4 and y times in 7.
double context_wealth_after(u32 x, u32 y) {
  Tree tree({1, 2, 2, 1 << 20});
  const kernels::Workers workers(1);
  const auto bets = bets_by_context(SharedContext::kAction, tree.spec());
  const auto play = [&](const Novel& counts) {
    kernels::Counts round;
    round.reset(tree.slot_count());
    for (const NovelCount& count : counts) {
      if (const auto slot = tree.slot_of({EdgeId(count.edge), count.observation})) {
        round.slots[slot->value] = count.count;
      } else {
        round.novel.push_back(count);
      }
    }
    round.edges = std::vector{counts[0].edge};
    const double log_wealth = bets->settle({tree, round, touched_edges(tree, round, workers)});
    tree.absorb(round, workers);
    return std::exp(log_wealth);
  };
  EXPECT_EQ(play({{0, 0, {9, 2}}, {0, 1, {1, 8}}}), 1);
  const u32 edge = tree.edge(tree.ensure_child({EdgeId(0), 1}), 0).value;
  return play({{edge, 0, {x, y}}, {edge, 1, {4 - x, 7 - y}}});
}

TEST(Betting, ByContextGainsNothingOnAverageEither) {
  for (const double p : {0.0, 0.05, 0.3, 0.5, 0.8, 1.0}) {
    double mean = 0;
    for (u32 outcome = 0; outcome < 5 * 8; ++outcome) {
      mean += binomial(4, outcome % 5, p) * binomial(7, outcome / 5, p) *
              context_wealth_after(outcome % 5, outcome / 5);
    }
    EXPECT_LE(mean, 1 + 1e-12) << p;
  }
  EXPECT_GT(context_wealth_after(4, 0), 1);
  EXPECT_LT(context_wealth_after(0, 7), 1);
}

TEST(Preconditions, CatchCountsOfAnotherTree) {
  if (TRACEGAP_CHECKS_ARE_ON == 0) GTEST_SKIP() << "this build has no precondition checks";
  Tree tree({2, 2, 2, 1 << 20});
  kernels::Counts counts;
  counts.reset(tree.slot_count() + 1);
  EXPECT_THROW(tree.absorb(counts, kernels::Workers(1)), std::logic_error);
  EXPECT_THROW(static_cast<void>(tree.visits(EdgeId(2))), std::logic_error);
}

}  // namespace
}  // namespace tracegap::histories
