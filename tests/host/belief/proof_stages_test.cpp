// The proof's stages one at a time, on models whose answers are known by construction.
#include <gtest/gtest.h>

#include <Eigen/LU>
#include <cmath>
#include <set>

#include "host/belief/proof/lumping.hpp"
#include "host/belief/proof/proof.hpp"
#include "host/belief/proof/test_basis.hpp"
#include "host/belief/proof/written_pair.hpp"
#include "tests/support/models.hpp"

namespace tracegap {
namespace {

using test::DenseModel;

WorkBudget ample_budget() {
  return {1 << 26, {}};
}

Dynamics tables_of(const DenseModel& model) {
  return std::get<Dynamics>(own_system(model.parsed()).system);
}

/// A cycle whose every `period`th state shows a biased coin, and the others a fair one.
DenseModel cycle_of_coins(std::size_t states, std::size_t period, double heads = 0.75) {
  DenseModel model{std::vector<double>(states), {{}}, {{}}};
  model.start[0] = 1;
  for (std::size_t state = 0; state < states; ++state) {
    model.transitions[0].emplace_back(states)[(state + 1) % states] = 1;
    const double chance = state % period == 0 ? heads : 0.5;
    model.emissions[0].push_back({1 - chance, chance});
  }
  return model;
}

/// It shows 0 and then a coin with a chance of 0.3, which is tossed a step early or when shown.
DenseModel tossed(bool early) {
  const DenseModel::Matrix first{{0, 0.3, 0.7, 0, 0}, {0, 0, 0, 1, 0}, {0, 0, 0, 0, 1}};
  const DenseModel::Matrix second{{0, 1, 0, 0, 0}, {0, 0, 0, 0.3, 0.7}, {0, 0, 0, 0.3, 0.7}};
  DenseModel model{
      {1, 0, 0, 0, 0}, {early ? first : second}, {{{1, 0}, {1, 0}, {1, 0}, {0, 1}, {1, 0}}}};
  model.transitions[0].resize(5, {1, 0, 0, 0, 0});
  return model;
}

TEST(Lumping, GroupsACyclesStatesByTheirPlaceInItsPeriod) {
  WorkBudget budget = ample_budget();
  const auto groups =
      lump_states(tables_of(cycle_of_coins(35, 7)), std::vector<u32>(35), 1e-12, budget);
  for (u32 a = 0; a < 35; ++a) {
    for (u32 b = 0; b < 35; ++b) EXPECT_EQ(groups[a] == groups[b], a % 7 == b % 7);
  }
}

TEST(Lumping, KeepsGivenGroupsApart) {
  WorkBudget budget = ample_budget();
  const auto groups =
      lump_states(tables_of(cycle_of_coins(6, 1)), {1, 0, 0, 1, 0, 0}, 1e-12, budget);
  EXPECT_EQ(std::set(groups.begin(), groups.end()).size(), 3U);
  EXPECT_EQ(groups[1], groups[4]);
}

TEST(Lumping, GivesTheGapUpToItsTolerance) {
  WorkBudget budget = ample_budget();
  const Dynamics first = tables_of(cycle_of_coins(4, 4));
  const Dynamics second = tables_of(cycle_of_coins(8, 4, 0.75 + 1e-7));
  // The rarer side of the coin is the further off.
  EXPECT_NEAR(lump_together(first, second, 1e-6, budget).value_or(Lumping{}).gap, 1e-7 / 0.5,
              1e-12);
  EXPECT_FALSE(lump_together(first, second, 1e-7, budget));
}

TEST(Lumping, ATinyEntryCountsAsMuchAsALargeOne) {
  WorkBudget budget = ample_budget();
  EXPECT_FALSE(lump_together(tables_of({{1}, {{{1}}}, {{{1, 1e-30}}}}),
                             tables_of({{1}, {{{1}}}, {{{1, 2e-30}}}}), 1e-12, budget));
}

TEST(ExactProof, MatchesStatesOnlyWhereEveryDigitAgrees) {
  WorkBudget budget = ample_budget();
  for (const double heads : {0.75, 0.75 + 1e-14}) {
    const AlignedPair pair = align(cycle_of_coins(3, 3).parsed(),
                                   cycle_of_coins(6, 3, heads).parsed(), {}, Keep::kWritten);
    EXPECT_EQ(states_match_exactly(pair, {}, budget), heads == 0.75);
  }
}

TEST(ExactProof, SpansTracesWhereNoStatesMatch) {
  WorkBudget budget = ample_budget();
  const AlignedPair pair = align(tossed(true).parsed(), tossed(false).parsed(), {}, Keep::kWritten);
  EXPECT_FALSE(states_match_exactly(pair, {}, budget));
  EXPECT_TRUE(search_exactly(pair, ~u32{0}, ~u64{0}, budget).are_equal);
  EXPECT_FALSE(search_exactly(pair, ~u32{0}, 1, budget).are_equal);
}

TEST(ExactProof, FindsTheLeastLengthThatDiffers) {
  WorkBudget budget = ample_budget();
  const AlignedPair pair = align(cycle_of_coins(9, 9).parsed(),
                                 cycle_of_coins(9, 9, 0.75 + 1e-14).parsed(), {}, Keep::kWritten);
  EXPECT_TRUE(search_exactly(pair, 8, ~u64{0}, budget).are_equal);
  const ExactSearch search = search_exactly(pair, 100, ~u64{0}, budget);
  EXPECT_FALSE(search.are_equal);
  EXPECT_EQ(search.unequal.at(0).size(), 9U);
}

TEST(ExactProof, ConfirmsOnlyALastStepThatDiffers) {
  const WrittenPair pair(cycle_of_coins(2, 2).parsed(), cycle_of_coins(2, 2, 0.875).parsed(), {},
                         1 << 26);
  const auto never = [] { return false; };
  const std::vector<IndexedStep> heads(3, {0, 1});
  EXPECT_FALSE(pair.confirm(heads, never));
  const Witness witness = pair.confirm(std::span(heads).first(2), never).value_or(Witness{});
  EXPECT_EQ(std::pair(witness.p_first, witness.p_second), std::pair(0.75, 0.875));
}

TestBasis basis_of(const DenseModel& model) {
  WorkBudget budget = ample_budget();
  WorkBudget::Claim memory(budget);
  const OwnSystem own = own_system(model.parsed(), false, Keep::kWritten);
  return test_basis(own, matrices_of(own, memory), budget, memory);
}

TEST(TestBasis, HoldsIndependentTestsWithTheirPredictions) {
  const DenseModel model = test::with_split_state(test::random_model(5, 2, 2, 3));
  const TestBasis basis = basis_of(model);
  ASSERT_EQ(basis.tests.size(), 5U);
  Eigen::MatrixXd all(6, 5);
  for (u32 i = 0; i < 5; ++i) {
    Eigen::VectorXd chances = Eigen::VectorXd::Ones(6);
    const std::vector<IndexedStep> steps = steps_of(basis.tests, i);
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      const auto matrix = [&](Eigen::Index state, Eigen::Index next) {
        return model.transitions[step->action][state][next] *
               model.emissions[step->action][next][step->observation];
      };
      chances = Eigen::MatrixXd(Eigen::MatrixXd::NullaryExpr(6, 6, matrix)) * chances;
    }
    for (const auto& [state, weight] : basis.tests[i].predictions)
      EXPECT_NEAR(std::ldexp(weight, basis.tests[i].exponent), chances[state], 1e-12);
    all.col(i) = chances;
  }
  EXPECT_EQ(all.fullPivLu().rank(), 5);
}

TEST(TestBasis, HasATestForEachPlaceInAPeriodHoweverFaint) {
  EXPECT_EQ(basis_of(cycle_of_coins(12, 4)).tests.size(), 4U);
  EXPECT_EQ(basis_of(cycle_of_coins(12, 4, 0.5)).tests.size(), 1U);
  DenseModel faint = cycle_of_coins(12, 4, 0.5);
  for (const int state : {0, 4, 8})
    faint.emissions[0][state] = {0.49999999999999, 0.50000000000001};
  EXPECT_EQ(basis_of(faint).tests.size(), 4U);
}

}  // namespace
}  // namespace tracegap
