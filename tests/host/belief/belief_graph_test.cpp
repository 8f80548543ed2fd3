// The graph and the bounds on what it has not expanded, against closed forms.
#include "host/belief/bounds/belief_graph.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "host/belief/bounds/best_tests.hpp"
#include "tests/support/models.hpp"

namespace tracegap {
namespace {

constexpr u64 kGraphBytes = 1 << 26;

/// One state, where action 0 tosses a fair coin and action 1 one with this chance of heads.
Model two_coins(double heads) {
  return test::DenseModel{{1}, {{{1}}, {{1}}}, {{{0.5, 0.5}}, {{1 - heads, heads}}}}.parsed();
}

double affinity_bound(double heads, TraceMeasure measure, u32 steps) {
  const AlignedPair pair = align(two_coins(0.5), two_coins(heads), {});
  const Belief state{{0, 1}};
  return Affinity(pair, measure, 6, kGraphBytes, {}).bound(state, state, 1, steps);
}

TEST(Affinity, CompoundsTheCoefficientOfTheWorstAction) {
  const double squared = std::pow(std::sqrt(0.5 * 0.4) + std::sqrt(0.5 * 0.6), 2 * 5);
  EXPECT_NEAR(affinity_bound(0.6, TraceMeasure::kDivergence, 5), 2 * (1 - squared), 1e-12);
  EXPECT_NEAR(affinity_bound(0.6, TraceMeasure::kTotalVariation, 5), std::sqrt(1 - squared), 1e-12);
  EXPECT_EQ(affinity_bound(0.6, TraceMeasure::kDivergence, 6), kInfinite);
}

TEST(Affinity, AddsUpTheKlOfIndependentTosses) {
  const double step = 0.5 * std::log(0.5 / 0.4) + 0.5 * std::log(0.5 / 0.6);
  EXPECT_NEAR(affinity_bound(0.6, TraceMeasure::kKullbackLeibler, 5), 5 * step, 1e-12);
  EXPECT_EQ(affinity_bound(1, TraceMeasure::kKullbackLeibler, 1), kInfinite);
  // The least chances of tails and of heads are 0.4 and 0.5, under different actions.
  EXPECT_NEAR(most_kl_of_a_step(align(two_coins(0.5), two_coins(0.6), {})),
              0.5 * std::log(0.5 / 0.4), 1e-12);
}

TEST(StateBlocks, FollowWhatTheActionsAndObservationsTell) {
  // From state 0 a step leads to 1 or 2, which look alike, or to 3. Then 1 goes to 4, and 2 to 5.
  const test::DenseModel::Matrix moves{{0, 0.25, 0.25, 0.5, 0, 0}, {0, 0, 0, 0, 1, 0},
                                       {0, 0, 0, 0, 0, 1},         {0, 0, 0, 1, 0, 0},
                                       {0, 0, 0, 0, 1, 0},         {0, 0, 0, 0, 0, 1}};
  const test::DenseModel::Matrix shows{{1, 0}, {1, 0}, {1, 0}, {0, 1}, {0, 1}, {0, 1}};
  const auto tables = std::get<Dynamics>(
      own_system(test::DenseModel{{1, 0, 0, 0, 0, 0}, {moves}, {shows}}.parsed()).system);
  WorkBudget budget(kGraphBytes, {});
  const auto [first_depth, blocks] = state_blocks({{&tables, &tables}, 2}, 10, budget);
  std::vector<std::vector<u32>> found(blocks.size());
  for (std::size_t i = 0; i < blocks.size(); ++i)
    found[i].assign(blocks[i].begin(), blocks[i].end());
  std::ranges::sort(found);
  EXPECT_EQ(found, (std::vector<std::vector<u32>>{{1, 2}, {3}, {4, 5}}));
  EXPECT_EQ(first_depth, (std::vector<u32>{~0U, 1, 1, 1, 2, 2}));
}

TEST(BeliefGraph, MergesEqualBeliefsAndPicksTheBestAction) {
  constexpr u32 kSteps = 20;
  const AlignedPair pair = align(two_coins(0.5), two_coins(0.6), {});
  const Predictors systems(pair);
  const kernels::Workers workers(1);
  const auto always = [] { return true; };
  BeliefGraph graph(systems, {kSteps, 0.9, nullptr, kGraphBytes}, workers, always);
  while (graph.can_refine()) ASSERT_TRUE(graph.refine(always));
  // A step pays 2 × 0.1², and both show the same side with a chance of a half.
  const double value = 0.02 * (1 - std::pow(0.45, kSteps)) / (1 - 0.45);
  EXPECT_NEAR(graph.root().lower, value, 1e-15);
  EXPECT_NEAR(graph.root().upper, value, 1e-15);
  // A node for each depth but the last, where each of four branches is valued.
  EXPECT_LE(graph.expanded(), kSteps - 1 + 4);
  for (const Policy::Node& node : best_tests(graph, systems).policy) EXPECT_EQ(node.action, 1U);
}

TEST(BeliefGraph, BoundsTheValueWhenItsMemoryIsFull) {
  const test::DenseModel model = test::random_model(4, 2, 3, 1);
  const Model first = model.parsed();
  const Model second = test::mixed(model, test::random_model(4, 2, 3, 2), 0.1).parsed();
  const double value = test::exact_divergence(first, second, 5, 1);
  const AlignedPair pair = align(first, second, {});
  const Predictors systems(pair);
  const kernels::Workers workers(1);
  const auto always = [] { return true; };
  for (const u64 bytes : {1'000, 10'000}) {
    BeliefGraph graph(systems, {5, 1, nullptr, bytes}, workers, always);
    while (graph.can_refine()) graph.refine(always);
    EXPECT_TRUE(graph.out_of_memory());
    EXPECT_LT(graph.root().lower, value);
    EXPECT_GT(graph.root().upper, value);
  }
}

}  // namespace
}  // namespace tracegap
