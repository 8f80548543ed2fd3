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
          .threads = 1,
          .black_box = true};
}

void expect_at_most_alpha(const char* what, int count, double alpha, int runs = kRuns) {
  std::cout << what << " at alpha " << alpha << ": " << count << " of " << runs << '\n';
  EXPECT_LE(count, binomial_ceiling(runs, alpha));
}

void expect_few_false_alarms(const std::vector<double>& p_values) {
  // The larger levels make the check sharp, since more than a handful of runs reach them.
  for (const double alpha : {0.01, 0.05, 0.2, 0.5}) {
    const auto alarms = std::ranges::count_if(p_values, [&](double p) { return p <= alpha; });
    expect_at_most_alpha("false alarms", static_cast<int>(alarms), alpha,
                         static_cast<int>(p_values.size()));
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
      options.black_box = seed % 4 < 2;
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
  // Every action keeps at least a tenth of its even share of the three quarters of the episodes
  // that learn. Half of that is a safe floor on its visits, at two a side in an episode.
  constexpr double kEpisodes = 200'000;
  constexpr double kVisits = 2 * kEpisodes * 0.75 * 0.1 / 3 / 2;
  // Hoeffding's radius, joined over 2 signs, 2 systems, 3 actions, 2 observations and every n.
  const double radius = std::sqrt(std::log(24 * kVisits * (kVisits + 1) / 0.01) / (2 * kVisits));
  // The counted gap is within five of its standard errors of the true one.
  const double widest = 0.02 + 5 * std::sqrt(0.5 / kVisits) + 2 * radius;
  ASSERT_LT(widest, 0.18);
  int missed = 0;
  for (int seed = 0; seed < kRuns; ++seed) {
    CompareOptions options = short_run(seed);
    options.horizon = 1;
    options.early_stop = false;
    const bool is_long = seed % 20 == 0;
    if (is_long) options.episodes = static_cast<std::uint64_t>(kEpisodes);
    const double bound = compare(first, second, options).search.first_step_bound;
    missed += bound < 0.02 ? 1 : 0;
    if (is_long) {
      EXPECT_LT(bound, widest);
    }
  }
  expect_at_most_alpha("bounds below the true difference", missed, 0.01);
}

TEST(Guarantees, UnderAGivenPolicyTheUpperEndSeldomFallsBelowTheExactValue) {
  // With one action there is one policy, and its value is the divergence.
  std::vector<std::pair<Model, Model>> pairs{{fuse(1, 1, 0.003), fuse(1, 1, 0.997)},
                                             {fuse(3, 1, 0), fuse(3, 1, 0.02)},
                                             {fuse(2, 1, 0.4), fuse(2, 1, 0.6)}};
  for (int seed = 0; seed < 4; ++seed) {
    pairs.emplace_back(random_model(3, 1, 2 + 2 * seed, seed).parsed(),
                       random_model(3, 1, 2 + 2 * seed, 10 + seed).parsed());
  }
  std::vector<double> exact(pairs.size());
  for (std::size_t i = 0; i < pairs.size(); ++i)
    exact[i] = exact_divergence(pairs[i].first, pairs[i].second, 3, 0.95);
  for (const double alpha : {0.01, 0.2}) {
    int below = 0;
    int informative = 0;
    for (int seed = 0; seed < kRuns; ++seed) {
      const std::size_t i = seed % pairs.size();
      const auto& [first, second] = pairs[i];
      const GivenPolicy policy{action_sequence(std::vector(3, first.actions().name(0)))};
      CompareOptions options = short_run(seed);
      options.alpha = alpha;
      const double high =
          evaluate(first, second, policy, options).estimate.value_or(Estimate{}).high;
      below += high < exact[i] ? 1 : 0;
      informative += high < 2 * exact[i] ? 1 : 0;
    }
    expect_at_most_alpha("upper ends below the exact value", below, alpha / 2);
    EXPECT_GT(informative, kRuns / 3);
  }
}

// A bias too small for a short run to see, as from rounding or an approximate binomial, grows into
// an alarm with the episodes.
TEST(FullGuarantees, FalseAlarmsStayRareInLongRuns) {
  constexpr int kLongRuns = 200;
  std::vector<double> p_values;
  for (int seed = 0; seed < kLongRuns; ++seed) {
    const DenseModel model = random_model(3, 1 + seed % 3, 2 + seed % 5, seed);
    const CompareOptions options{.horizon = 3,
                                 .episodes = seed % 4 == 0 ? 10'000'000'000U : 100'000'000U,
                                 .seed = static_cast<std::uint64_t>(seed),
                                 .threads = 1,
                                 .black_box = true};
    p_values.push_back(compare(model.parsed(), with_split_state(model).parsed(), options).p_value);
  }
  expect_few_false_alarms(p_values);
}

}  // namespace
}  // namespace tracegap::test
