#include "kernels/cpu/dealer.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <cmath>
#include <numeric>

#include "tests/support/goodness_of_fit.hpp"

namespace tracegap::test {
namespace {

/// Each outcome's count in each of `draws` deals.
std::vector<std::vector<u32>> dealt(const std::vector<double>& chances, u32 crowd, u32 draws,
                                    const kernels::DealerTarget& target, u32 task = 0) {
  const auto outcomes = static_cast<u32>(chances.size());
  std::vector<double> tails(outcomes + 1 + kernels::kSpareTails);
  std::partial_sum(chances.rbegin(), chances.rend(), tails.rend() - outcomes);
  const std::size_t stride = outcomes + kernels::kSpareCounts;
  std::vector<u32> counts(draws * stride);
  std::vector<kernels::Deal> deals(draws);
  for (u32 i = 0; i < draws; ++i) deals[i] = {tails.data(), &counts[i * stride], outcomes, crowd};
  kernels::Dealer dealer(target);
  dealer.start(1, crowd, task);
  dealer.deal(deals);
  std::vector<std::vector<u32>> by_outcome(outcomes, std::vector<u32>(draws));
  for (u32 outcome = 0; outcome < outcomes; ++outcome) {
    u32* drawn = by_outcome[outcome].data();
    for (u32 i = 0; i < draws; ++i) drawn[i] = counts.data()[i * stride + outcome];
  }
  return by_outcome;
}

/// Counts draws in cells that span six standard deviations each way, and one for each tail.
class BinomialHistogram {
 public:
  BinomialHistogram(u32 n, double p) : n_(n), p_(p) {
    const double reach = 6 * std::sqrt(n * p * (1 - p)) + 2;
    first_ = std::max(0.0, std::floor(n * p - reach));
    width_ = std::ceil(2 * reach / kCells);
  }

  void add(const std::vector<u32>& drawn) {
    const u32* counts = drawn.data();
    for (std::size_t i = 0, size = drawn.size(); i < size; ++i) {
      const auto cell = static_cast<std::int64_t>((counts[i] - first_) / width_);
      ++seen_[cell < 0 ? 0 : cell < kCells ? cell : kCells - 1];
    }
    draws_ += static_cast<double>(drawn.size());
  }

  void expect_fit() const {
    const boost::math::binomial law(n_, p_);
    std::vector<GoodnessOfFit::Cell> cells;
    double below = 0;
    for (int cell = 0; cell < kCells; ++cell) {
      const double last = first_ + (cell + 1) * width_ - 1;
      const double reached = cell + 1 == kCells || last >= n_ ? 1 : cdf(law, last);
      cells.push_back({seen_[cell], (reached - below) * draws_});
      below = reached;
    }
    GoodnessOfFit fit;
    fit.add(cells);
    if (fit.freedom() > 0) {
      // With few cells, a fit that is exactly perfect is no wonder.
      if (fit.freedom() > 3 || fit.statistic() > fit.freedom()) {
        EXPECT_GT(fit.p_value(), GoodnessOfFit::kLevel) << "n = " << n_ << ", p = " << p_;
      }
      return;
    }
    // Nearly every draw is the same, and the others are about Poisson with a mean below 20.
    const auto commonest = std::ranges::max(cells, {}, &GoodnessOfFit::Cell::expected);
    const boost::math::binomial others(draws_, std::max(1 - commonest.expected / draws_, 0.0));
    const double strays = draws_ - commonest.seen;
    EXPECT_GT(cdf(others, strays), GoodnessOfFit::kLevel) << "n = " << n_ << ", p = " << p_;
    if (strays > 0) {
      EXPECT_GT(cdf(complement(others, strays - 1)), GoodnessOfFit::kLevel)
          << "n = " << n_ << ", p = " << p_;
    }
  }

 private:
  static constexpr int kCells = 48;

  u32 n_;
  double p_;
  double first_;
  double width_;
  double seen_[kCells]{};
  double draws_ = 0;
};

constexpr u32 kDrawsAtOnce = 20'000;

void expect_binomials_to_fit(u32 repeats) {
  const kernels::DealerTarget target = kernels::dealer_targets().front();
  u32 task = 0;
  for (const u32 n :
       {1U, 2U, 7U, 20U, 31U, 49U, 101U, 10'000U, 1U << 20, (1U << 31) - 1, 1U << 31}) {
    // Means on both sides of where the methods change, too.
    for (const double p : {1e-9, 1e-6, 1e-3, 0.1, 0.33, 0.5, 9.99 / n, 10.0 / n, 25.0 / n}) {
      if (p > 0.5) continue;
      for (const std::size_t place : {0, 1}) {
        std::vector<double> chances(2, 1 - p);
        chances[place] = p;
        BinomialHistogram histogram(n, p);
        for (u32 i = 0; i < repeats; ++i)
          histogram.add(dealt(chances, n, kDrawsAtOnce, target, ++task)[place]);
        histogram.expect_fit();
      }
    }
  }
}

TEST(Dealer, BinomialsFitFromOneTo2To31) {
  expect_binomials_to_fit(1);
}

TEST(FullDealer, BinomialsFitInMillionsOfDraws) {
  expect_binomials_to_fit(100);
}

/// Uneven and unsorted, with impossible outcomes first, last and between.
std::vector<double> ragged_chances(u32 outcomes) {
  std::vector<double> chances(outcomes);
  for (u32 i = 1; i + 1 < outcomes; ++i) chances[i] = i % 5 == 3 ? 0 : 1.0 / (1 + i * 7 % 23);
  const double sum = std::accumulate(chances.begin(), chances.end(), 0.0);
  for (double& chance : chances) chance /= sum;
  return chances;
}

TEST(Dealer, EveryOutcomeOfAMultinomialIsBinomial) {
  constexpr u32 kDraws = 3000;
  for (const u32 outcomes : {5, 34, 66, 100}) {
    const std::vector<double> chances = ragged_chances(outcomes);
    for (const u32 crowd : {3, 90, 700, 1'000'000}) {
      const auto counts = dealt(chances, crowd, kDraws, kernels::dealer_targets().front());
      u64 total = 0;
      for (u32 i = 0; i < outcomes; ++i) {
        const u64 sum = std::accumulate(counts[i].begin(), counts[i].end(), u64{0});
        total += sum;
        if (chances[i] == 0) {
          EXPECT_EQ(sum, 0U);
        } else if (i % 8 < 2 || i + 2 == outcomes) {
          BinomialHistogram histogram(crowd, chances[i]);
          histogram.add(counts[i]);
          histogram.expect_fit();
        }
      }
      EXPECT_EQ(total, u64{crowd} * kDraws);
    }
  }
}

TEST(Dealer, EveryTargetGivesTheSameCounts) {
  const std::vector<kernels::DealerTarget> targets = kernels::dealer_targets();
  if (targets.size() == 1) GTEST_SKIP() << "this CPU has one target";
  for (const u32 outcomes : {4, 34, 100}) {
    for (const u32 crowd : {1U, 50U, 999U, 1U << 31}) {
      const auto plain = dealt(ragged_chances(outcomes), crowd, 301, targets.back());
      for (const kernels::DealerTarget& target : targets) {
        EXPECT_TRUE(dealt(ragged_chances(outcomes), crowd, 301, target) == plain) << target.name;
      }
    }
  }
}

}  // namespace
}  // namespace tracegap::test
