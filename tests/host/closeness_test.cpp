#include <gtest/gtest.h>

#include "tests/support/models.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::test {
namespace {

/// Counts the runs with this verdict, where `within` is this multiple of the true divergence.
int count_verdicts(Verdict verdict, double factor, double alpha, int runs) {
  int count = 0;
  for (int run = 0; run < runs; ++run) {
    const auto seed = static_cast<std::uint64_t>(run);
    const bool is_tiger = run % 2 == 0;
    const Model first = is_tiger ? example("tiger-85") : random_model(3, 2, 2, seed).parsed();
    const Model second = is_tiger ? example("tiger-75") : random_model(3, 2, 2, ~seed).parsed();
    CompareOptions options;
    options.horizon = 2;
    options.episodes = 1'000'000;
    options.alpha = alpha;
    options.seed = seed;
    options.threads = 1;
    options.black_box = true;
    options.within = factor * exact_divergence(first, second, 2, options.gamma);
    if (compare(first, second, options).verdict == verdict) ++count;
  }
  return count;
}

TEST(FullCloseness, PairsJustAboveAreSeldomCalledClose) {
  const int wrong = count_verdicts(Verdict::kClose, 0.999, 0.2, 1000);
  RecordProperty("wrong", wrong);
  EXPECT_LE(wrong, binomial_ceiling(1000, 0.2));
}

TEST(FullCloseness, PairsJustBelowAreSeldomCalledDifferent) {
  const int wrong = count_verdicts(Verdict::kDifferent, 1.001, 0.2, 1000);
  RecordProperty("wrong", wrong);
  EXPECT_LE(wrong, binomial_ceiling(1000, 0.2));
}

TEST(Closeness, PairsWellBelowAreCalledClose) {
  EXPECT_EQ(count_verdicts(Verdict::kClose, 3, 0.01, 6), 6);
}

}  // namespace
}  // namespace tracegap::test
