#include "host/estimate/tree.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <random>

#include "host/estimate/evidence.hpp"
#include "host/estimate/reward.hpp"
#include "host/estimate/steering.hpp"

namespace tracegap::estimate {
namespace {

using kernels::NovelCount;
using Novel = std::vector<NovelCount>;

TEST(Tree, KeepsCountsAndChildrenWhileRowsWiden) {
  std::mt19937_64 random(1);
  for (const u32 observations : {2U, 21U, 300U, 60'000U}) {
    Tree tree({2, observations, 5, u64{1} << 30});
    std::map<std::pair<u32, u32>, std::pair<Totals, u32>> expected;
    for (int i = 0; i < 400; ++i) {
      const NovelCount entry{static_cast<u32>(random() % std::min(tree.edges(), 8U)),
                             static_cast<u32>(random() % observations),
                             {1, static_cast<u32>(random() % 9)}};
      tree.add(Novel{entry});
      auto& [seen, child] = expected[{entry.edge, entry.observation}];
      seen = {seen[0] + entry.count[0], seen[1] + entry.count[1]};
      if (i % 10 == 0) child = tree.ensure_child(entry.edge, entry.observation);
    }
    decltype(expected) found;
    for (u32 edge = 0; edge < tree.edges(); ++edge) {
      tree.for_each_branch(edge, [&](const Branch& branch) {
        if (branch.seen[0] > 0) found[{edge, branch.observation}] = {branch.seen, branch.child};
      });
    }
    EXPECT_EQ(found, expected);
  }
}

TEST(Tree, StopsAtTheHorizon) {
  Tree tree({1, 1, 2, 1 << 20});
  tree.add(Novel{{0, 0, {1, 1}}});
  const u32 child = tree.ensure_child(0, 0);
  ASSERT_NE(child, kNoChild);
  tree.add(Novel{{child, 0, {1, 1}}});
  EXPECT_EQ(tree.ensure_child(child, 0), kNoChild);
  EXPECT_FALSE(tree.memory_limited());
}

TEST(Tree, CountsVisitsEvenWhenAnObservationFindsNoRoom) {
  Tree tree({1, 1000, 2, 2000});
  for (u32 observation = 0; observation < 1000; ++observation)
    tree.add(Novel{{0, observation, {1, 2}}});
  EXPECT_TRUE(tree.memory_limited());
  EXPECT_LT(tree.slots(), 100U);
  EXPECT_EQ(tree.visits(0), (Totals{1000, 2000}));
}

TEST(Steering, MixesTheTestersByHowOftenEachArrives) {
  Tree tree({2, 1, 3, 1 << 20});
  tree.add(Novel{{1, 0, {1, 1}}});
  const u32 child = tree.ensure_child(1, 0);
  steer(tree, std::vector<Destination>{{tree.edge(child, 0), 0.2}});
  // The uniform tester has 0.8 of the episodes, so 0.4 come to the child with it and 0.2 steered.
  EXPECT_NEAR(tree.policy(kRoot)[1], 0.6, 1e-9);
  EXPECT_NEAR(tree.policy(child)[0], (0.2 + 0.2) / 0.6, 1e-9);
}

double binomial(u32 n, u32 k, double p) {
  return std::tgamma(n + 1) / std::tgamma(k + 1) / std::tgamma(n - k + 1) * std::pow(p, k) *
         std::pow(1 - p, n - k);
}

TEST(Reward, IsUnbiased) {
  double mean = 0;
  for (u32 x = 0; x <= 2; ++x) {
    for (u32 y = 0; y <= 5; ++y) {
      RewardSums sums({2, 5});
      sums.add({x, y});
      sums.add({2 - x, 5 - y});
      mean += binomial(2, x, 0.745) * binomial(5, y, 0.625) * sums.reward();
    }
  }
  EXPECT_NEAR(mean, 2 * 0.12 * 0.12, 1e-12);
}

/// The wealth after one round of 4 and 7 steps, in which the first observation came x and y times.
double wealth_after(u32 x, u32 y) {
  Tree tree({1, 3, 1, 1 << 20});
  tree.add(Novel{{0, 0, {9, 2}}, {0, 1, {1, 8}}});
  kernels::Counts round;
  round.reset(tree.slots());
  round.slots[tree.find(0, 0).value_or(Branch{}).slot] = {x, y};
  round.novel = {{0, 2, {4 - x, 7 - y}}};
  Evidence evidence;
  evidence.settle(tree, round, kernels::Workers(1));
  return std::exp(evidence.log_wealth());
}

TEST(Evidence, GainsNothingOnAverageFromEquivalentSystems) {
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

}  // namespace
}  // namespace tracegap::estimate
