#include <gtest/gtest.h>

#include <boost/math/distributions/hypergeometric.hpp>
#include <cmath>
#include <random>

#include "host/stats/tally.hpp"
#include "tests/support/models.hpp"
#include "tracegap/log.hpp"

namespace tracegap::test {
namespace {

TEST(Tally, NoStakeGainsOnAverage) {
  for (const auto [shown, first, all] :
       {std::array{1U, 1U, 2U}, {3U, 9U, 10U}, {20U, 7U, 30U}, {15U, 15U, 30U}, {2U, 50U, 150U}}) {
    const boost::math::hypergeometric_distribution<> law(shown, first, all);
    for (const double stake : {-8.0, -1.0, -0.1, 0.01, 0.5, 3.0}) {
      double mean = 0;
      for (auto count = support(law).first; count <= support(law).second; ++count) {
        const auto tally = stats::Tally::of_shares(count, shown, first, all);
        mean += pdf(law, count) * std::exp(tally.log_wealth(stake));
      }
      EXPECT_LE(mean, 1 + 1e-12);
    }
  }
  // Thirty of one side's and none of the other's have a chance of about 2^-30.
  EXPECT_NEAR(stats::Tally::of_shares(30, 30, 700, 1400).log_wealth(16), 30 * std::log(2), 1e-3);
}

/// One that reacts opens a door after hearing the same twice, and stops sooner after "hear-left".
Log tiger_log_of(double accuracy, int episodes, bool reacts, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto happens = [&](double chance) {
    return static_cast<double>(random() >> 11) * 0x1p-53 < chance;
  };
  std::array<std::vector<double>, 3> columns;
  for (int episode = 0; episode < episodes; ++episode) {
    bool tiger = happens(0.5);
    int lead = 0;
    for (int step = 0; step < 6; ++step) {
      const int reaction = std::abs(lead) < 2 ? 0 : lead > 0 ? 1 : 2;
      const int action = reacts && happens(0.9) ? reaction : static_cast<int>(random() % 3);
      if (action != 0) tiger = happens(0.5);
      const bool sound = action == 0 ? tiger == happens(accuracy) : happens(0.5);
      lead = action == 0 ? lead + (sound ? 1 : -1) : 0;
      columns[0].push_back(episode);
      columns[1].push_back(action);
      columns[2].push_back(sound ? 1 : 0);
      if (reacts && !sound && happens(0.2)) break;
    }
  }
  return log_from_columns({{"episode", columns[0]},
                           {"action", columns[1], {"listen", "open-left", "open-right"}},
                           {"observation", columns[2], {"hear-left", "hear-right"}}});
}

TEST(Logs, OtherPoliciesRaiseFalseAlarmsWithinAlpha) {
  constexpr int kRepeats = 1000;
  constexpr double kAlpha = 0.1;
  const Model model = example("tiger-85");
  std::array<int, 2> alarms{};
  for (int run = 0; run < kRepeats; ++run) {
    const auto seed = static_cast<std::uint64_t>(run);
    const Log reacting = tiger_log_of(0.85, 200 + run, true, 2 * seed);
    const Log uniform = tiger_log_of(0.85, 1200 - run, false, 2 * seed + 1);
    CompareOptions options;
    options.alpha = kAlpha;
    options.seed = seed;
    alarms[0] += compare(reacting, uniform, options).verdict == Verdict::kDifferent ? 1 : 0;
    alarms[1] +=
        compare(reacting, AnySystem(model), options).verdict == Verdict::kDifferent ? 1 : 0;
  }
  RecordProperty("alarms", alarms[0] + alarms[1]);
  EXPECT_LE(std::max(alarms[0], alarms[1]), binomial_ceiling(kRepeats, kAlpha));
}

TEST(Logs, TheLowerEndIsSeldomAboveTheDivergence) {
  constexpr int kRepeats = 200;
  CompareOptions options;
  options.horizon = 2;
  options.alpha = 0.2;
  const double truth = exact_divergence(example("tiger-85"), example("tiger-75"), 2, options.gamma);
  int above = 0;
  int found = 0;
  for (options.seed = 0; options.seed < kRepeats; ++options.seed) {
    const Comparison result =
        compare(tiger_log_of(0.85, 4000, true, 2 * options.seed),
                tiger_log_of(0.75, 4000, true, 2 * options.seed + 1), options);
    const double low = result.estimate.value_or(Estimate{}).low;
    above += low > truth ? 1 : 0;
    found += low > 0 ? 1 : 0;
  }
  EXPECT_LE(above, binomial_ceiling(kRepeats, options.alpha / 2));
  EXPECT_GT(found, kRepeats / 2);
}

}  // namespace
}  // namespace tracegap::test
