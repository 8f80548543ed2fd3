#include "host/methods/recorded/history_bets.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <boost/math/special_functions/binomial.hpp>
#include <cmath>
#include <map>

#include "host/methods/recorded/likelihood.hpp"

namespace tracegap::test {
namespace {

using recorded::BetResult;
using recorded::HistoryBets;
using recorded::OutcomeCounts;

constexpr u64 kAmpleBytes = 1 << 20;

double ways(unsigned all, unsigned chosen) {
  return boost::math::binomial_coefficient<double>(all, chosen);
}

u64 token_paying(float reward) {
  return u64{std::bit_cast<u32>(reward)} << 32 | static_cast<u32>(reward);
}

/// Adds up each family's wealth over all that a first step can show, by its chance.
class MeanWealth {
 public:
  void add(const recorded::NullLaw& law, const std::vector<OutcomeCounts>& outcomes,
           double chance) {
    const std::vector<double> sizes{2, 0, 1};
    HistoryBets bets(law, kAmpleBytes, {true, true, true, sizes});
    bets.bet({}, 0, outcomes, {}, 1);
    for (const Details::Bet& family : bets.conclude().families)
      gains_[family.name] += chance * std::expm1(family.last);
    total_ += chance;
  }

  void expect_no_gain() const {
    EXPECT_NEAR(total_, 1, 1e-9);
    for (const char* name : {"log-rewards", "log-numbers", "log-any-action"})
      EXPECT_TRUE(gains_.contains(name)) << name;
    for (const auto& [name, gain] : gains_) EXPECT_LE(gain, 1e-9) << name;
  }

 private:
  std::map<std::string, double> gains_;
  double total_ = 0;
};

TEST(HistoryBets, NoFamilyGainsOnAverageBetweenTwoSamples) {
  MeanWealth mean;
  for (unsigned a = 0; a <= 14; ++a) {
    for (unsigned b = 0; b <= 10; ++b) {
      if (a + b > 13 || a + b < 5) continue;
      const unsigned c = 13 - a - b;
      mean.add(recorded::kTwoSampleLaw,
               {{token_paying(0), {1.0 * a, 14.0 - a}},
                {token_paying(1), {1.0 * b, 10.0 - b}},
                {token_paying(2), {1.0 * c, 8.0 - c}}},
               ways(14, a) * ways(10, b) * ways(8, c) / ways(32, 13));
    }
  }
  mean.expect_no_gain();
}

TEST(HistoryBets, NoFamilyGainsOnAverageAgainstAModel) {
  MeanWealth mean;
  for (unsigned a = 0; a <= 20; ++a) {
    for (unsigned b = 0; a + b <= 20; ++b) {
      const unsigned c = 20 - a - b;
      mean.add(
          recorded::kLikelihoodLaw,
          {{token_paying(0), {1.0 * a, 0.6}},
           {token_paying(1), {1.0 * b, 0.3}},
           {token_paying(2), {1.0 * c, 0.1}}},
          ways(20, a) * ways(20 - a, b) * std::pow(0.6, a) * std::pow(0.3, b) * std::pow(0.1, c));
    }
  }
  mean.expect_no_gain();
}

TEST(HistoryBets, SpreadingTheWealthCostsAFewNats) {
  HistoryBets bets(recorded::kLikelihoodLaw, kAmpleBytes);
  bets.bet({}, 0, std::vector<OutcomeCounts>{{0, {30, 0.5}}, {1, {0, 0.5}}}, {}, 1);
  // Thirty heads have a chance of 2^-30, which no p-value can be under.
  const double cost = std::log(bets.conclude().p_value) + 30 * std::log(2);
  EXPECT_GT(cost, 0);
  EXPECT_LT(cost, 7);
}

TEST(HistoryBets, HistoriesThatEndAlikeArePooled) {
  HistoryBets bets(recorded::kTwoSampleLaw, kAmpleBytes);
  for (u32 history = 0; history < 100; ++history) {
    // Outcome 0 leans to the first side after observation 7, and to the second after 8.
    const u32 last = 7 + history % 2;
    const double more = history == 40 ? 6 : 4;
    const recorded::SideCounts lean = last == 7 ? std::array{more, 1.0} : std::array{1.0, more};
    const auto context = recorded::HistoryContext().after({0, history}).after({0, last});
    bets.bet(context, 0, std::vector<OutcomeCounts>{{0, lean}, {1, {lean[1], lean[0]}}},
             {0, history, 2}, 0.01);
  }
  const BetResult result = bets.conclude();
  EXPECT_LT(result.p_value, 1e-9);
  EXPECT_EQ(std::ranges::max(result.families, {}, &Details::Bet::last).name, "log-observations");
  EXPECT_EQ(result.winners.at(0).example.episode, 40);
}

TEST(HistoryBets, TheShortestImpossibleStepSettlesIt) {
  HistoryBets bets(recorded::kLikelihoodLaw, kAmpleBytes);
  for (const u32 level : {5, 2, 9}) bets.refute({0, 0, level});
  const BetResult result = bets.conclude();
  EXPECT_EQ(result.p_value, 1e-300);
  EXPECT_EQ(result.winners.at(0).example.level, 2);
}

TEST(HistoryBets, GroupsThatDoNotFitAreReported) {
  for (const u64 bytes : {u64{0}, kAmpleBytes}) {
    HistoryBets bets(recorded::kTwoSampleLaw, bytes);
    bets.bet({}, 0, std::vector<OutcomeCounts>{{0, {3, 1}}, {1, {1, 3}}}, {}, 1);
    EXPECT_EQ(bets.conclude().is_memory_limited, bytes == 0);
  }
}

}  // namespace
}  // namespace tracegap::test
