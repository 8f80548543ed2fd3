#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "tests/support/models.hpp"
#include "tracegap/exact.hpp"

namespace tracegap::test {
namespace {

/// The least `within` at which the pair is close.
double threshold_of(const Model& first, const Model& second, const CompareOptions& options) {
  const double variation = exact(first, second,
                                 {.horizon = options.tree_horizon(),
                                  .tolerance = 1e-9,
                                  .matching = options.matching,
                                  .measure = TraceMeasure::kTotalVariation})
                               .divergence;
  return std::max(
      exact_divergence(first, second, static_cast<int>(options.tree_horizon()), options.gamma),
      variation * variation);
}

/// Counts the runs with this verdict, where `within` is this multiple of that threshold.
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
    options.matching.ignore_rewards = true;
    options.within = factor * threshold_of(first, second, options);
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

/// Shows one of `common` likely observations, or with the chance `tail` one of 200 rare ones that
/// begin at `first_rare`.
Model with_rare_tail(int common, double tail, int first_rare) {
  std::string text =
      fmt::format("states: 1 actions: 1 observations: {} T: 0 identity\n", common + 400);
  for (int i = 0; i < common; ++i)
    text += fmt::format("O: 0 : 0 : {} {}\n", i, (1 - tail) / common);
  for (int i = 0; i < 200; ++i)
    text += fmt::format("O: 0 : 0 : {} {}\n", common + first_rare + i, tail / 200);
  return parse_model(text);
}

/// The tails are disjoint, so over two steps the variation is 1 - (1 - tail)^2, which is far above
/// the root of the divergence.
int count_close_with_tails(double factor, int runs) {
  int count = 0;
  for (int run = 0; run < runs; ++run) {
    const double tail = run % 2 == 0 ? 0.01 : 0.1;
    const double variation = 1 - (1 - tail) * (1 - tail);
    const int common = 1 + run % 3;
    CompareOptions options{.horizon = 2, .alpha = 0.2, .seed = static_cast<std::uint64_t>(run)};
    options.threads = 1;
    options.black_box = true;
    options.within = factor * variation * variation;
    const Comparison result =
        compare(with_rare_tail(common, tail, 0), with_rare_tail(common, tail, 200), options);
    if (result.verdict == Verdict::kClose) ++count;
  }
  return count;
}

TEST(FullCloseness, PairsJustAboveInVariationAreSeldomCalledClose) {
  const int wrong = count_close_with_tails(0.999, 1000);
  RecordProperty("wrong", wrong);
  EXPECT_LE(wrong, binomial_ceiling(1000, 0.2));
}

TEST(Closeness, RareObservationsCostNoMoreThanTheirMass) {
  EXPECT_EQ(count_close_with_tails(9, 6), 6);
}

TEST(Closeness, PairsWellBelowAreCalledClose) {
  EXPECT_EQ(count_verdicts(Verdict::kClose, 3, 0.01, 6), 6);
}

}  // namespace
}  // namespace tracegap::test
