// The statistical promises, over many seeds. Each ceiling is one that a rate of exactly alpha would
// pass less than once in a million.
#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>

#include "tests/support/models.hpp"

namespace tracegap::test {
namespace {

constexpr int kRuns = 1000;

CompareOptions short_run(int seed) {
  return {.horizon = 3,
          .episodes = 500U << (seed % 6),
          .seed = static_cast<std::uint64_t>(seed),
          .early_stop = seed % 5 == 0,
          .device = Device::kCpu,
          .threads = 1};
}

void expect_at_most_alpha(const char* what, int count, double alpha) {
  std::cout << what << " at alpha " << alpha << ": " << count << " of " << kRuns << '\n';
  EXPECT_LE(count, binomial_ceiling(kRuns, alpha));
}

TEST(Guarantees, FalseAlarmsAreNoMoreFrequentThanAlpha) {
  std::vector<std::pair<Model, Model>> pairs;
  for (const char* name : {"tiger-85", "float-reset", "maze"})
    pairs.emplace_back(example(name), example(name));
  for (int seed = 0; seed < 4; ++seed) {
    const DenseModel model = random_model(3, 1 + seed, 2 + 3 * seed, seed);
    pairs.emplace_back(model.parsed(), with_split_state(model).parsed());
  }
  std::vector<double> p_values;
  for (int seed = 0; seed < kRuns; ++seed) {
    const auto& [first, second] = pairs[seed % pairs.size()];
    CompareOptions options = short_run(seed);
    options.horizon = 6;
    p_values.push_back(compare(first, second, options).p_value);
  }
  // The larger levels make the check sharp, since more than a handful of runs reach them.
  for (const double alpha : {0.01, 0.05, 0.2, 0.5}) {
    const auto alarms = std::ranges::count_if(p_values, [&](double p) { return p <= alpha; });
    expect_at_most_alpha("false alarms", static_cast<int>(alarms), alpha);
  }
}

TEST(Guarantees, TheLowerEndSeldomPassesTheExactValue) {
  std::vector<std::pair<Model, Model>> pairs{{example("tiger-85"), example("tiger-75")},
                                             {fuse(1, 1, 0.003), fuse(1, 1, 0.997)},
                                             {fuse(3, 1, 0), fuse(3, 1, 0.02)},
                                             {fuse(2, 2, 0.4), fuse(2, 2, 0.6)}};
  // With one action the policy is the best there is, so nothing but the interval's width protects
  // it.
  for (int seed = 0; seed < 3; ++seed) {
    pairs.emplace_back(random_model(3, 1, 4, seed).parsed(),
                       random_model(3, 1, 4, 10 + seed).parsed());
  }
  std::vector<double> exact(pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i)
    exact[i] = exact_divergence(pairs[i].first, pairs[i].second, 3, 0.95);
  for (const double alpha : {0.01, 0.2}) {
    int above = 0;
    int informative = 0;
    for (int seed = 0; seed < kRuns; ++seed) {
      const std::size_t i = seed % pairs.size();
      CompareOptions options = short_run(seed);
      options.alpha = alpha;
      const double low =
          compare(pairs[i].first, pairs[i].second, options).estimate.value_or(Estimate{}).low;
      above += low > exact[i] ? 1 : 0;
      informative += low > exact[i] / 2 ? 1 : 0;
    }
    expect_at_most_alpha("lower ends above the exact value", above, alpha / 2);
    EXPECT_GT(informative, kRuns / 3);
  }
}

TEST(Guarantees, TheFirstStepBoundCoversTheTrueDifference) {
  const Model first = fuse(1, 3, 0.5);
  const Model second = fuse(1, 3, 0.52);
  int missed = 0;
  for (int seed = 0; seed < kRuns; ++seed) {
    const double bound = compare(first, second, short_run(6 * seed + 1)).search.first_step_bound;
    missed += bound < 0.02 ? 1 : 0;
    EXPECT_LT(bound, 1);
  }
  expect_at_most_alpha("bounds below the true difference", missed, 0.01);
}

}  // namespace
}  // namespace tracegap::test
