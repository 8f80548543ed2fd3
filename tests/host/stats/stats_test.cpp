#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "host/stats/dependence.hpp"
#include "host/stats/ledger.hpp"
#include "host/stats/mixture.hpp"
#include "host/stats/portfolio.hpp"
#include "tests/support/models.hpp"

namespace tracegap::stats {
namespace {

TEST(Mixture, AddsUpWhatItsSharesHold) {
  Mixture mixture;
  EXPECT_TRUE(mixture.add(0.5, std::log(2)));
  EXPECT_TRUE(mixture.add(0.25, std::log(12)));
  EXPECT_FALSE(mixture.add(0.125, std::log(8)));
  EXPECT_NEAR(mixture.log_wealth(), std::log(1 + 3 + 1), 1e-12);
  mixture.add(0.125, 5000);
  EXPECT_NEAR(mixture.log_wealth(), 5000 - std::log(8), 1e-9);
  EXPECT_THROW(mixture.add(0.01, 0), std::logic_error);
}

TEST(Portfolio, GivesOneOverItsGreatestWealth) {
  Portfolio portfolio;
  portfolio.enrol(Bet::kTreeEdges, 3);
  portfolio.enrol(Bet::kTreeActions, 1);
  portfolio.settle(std::array{std::log(4), std::log(68)});
  portfolio.settle(std::array{std::log(8), 0.0});
  EXPECT_NEAR(portfolio.p_value(), 1.0 / (3 + 17), 1e-12);
  EXPECT_EQ(portfolio.richest(), 1U);
}

TEST(Ledger, GivesOutNoMoreThanAlpha) {
  Ledger whole(0.1);
  Ledger most = whole.take(0.8);
  const Ledger part = most.take(0.25);
  EXPECT_NEAR(part.level(), 0.02, 1e-15);
  EXPECT_NEAR(part.adjusted(0.01), 0.05, 1e-15);
  EXPECT_TRUE(part.rejects(0.019));
  EXPECT_FALSE(part.rejects(0.021));
  EXPECT_NEAR(whole.take_rest().level(), 0.02, 1e-15);
  EXPECT_THROW(whole.take(0.01), std::logic_error);
}

/// Mostly 0, with heavy tails. Each value stands `copies` times in a row.
Series sparse_series(std::mt19937_64& random, std::size_t copies) {
  Series series;
  while (series.size() < 200) {
    series.insert(series.end(), copies, random() % 5 == 0 ? std::cauchy_distribution()(random) : 0);
  }
  return series;
}

TEST(Dependence, IsSeldomSeenInIndependentEpisodesAndAlwaysInCopies) {
  constexpr int kRuns = 400;
  std::mt19937_64 random(0);  // NOLINT(bugprone-random-generator-seed)
  int seen = 0;
  for (int run = 0; run < kRuns; ++run) {
    const std::array statistics{sparse_series(random, 1), sparse_series(random, 1)};
    seen += dependence_p_value(statistics, run) <= 0.1 ? 1 : 0;
  }
  EXPECT_LE(seen, test::binomial_ceiling(kRuns, 0.1));
  const std::array copied{sparse_series(random, 1), sparse_series(random, 3)};
  EXPECT_LE(dependence_p_value(copied, 0), 0.01);
}

}  // namespace
}  // namespace tracegap::stats
