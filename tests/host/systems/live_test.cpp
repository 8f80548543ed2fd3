#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <limits>
#include <memory>
#include <random>
#include <tuple>

#include "host/stats/fisher.hpp"
#include "host/systems/live/observation.hpp"
#include "tests/support/models.hpp"

namespace tracegap::test {
namespace {

using live::Observation;

TEST(ObservationText, IsAsTheManualSays) {
  EXPECT_EQ(to_text(Observation{"3", {1, 1, 0}, Ending::kNone, -1}, 6), "3 (mask 110) (reward -1)");
  EXPECT_EQ(to_text(Observation{"(1, 2)", {}, Ending::kTruncated, 1e6}, 6),
            "(1, 2) (truncated) (reward 1e+06)");
  EXPECT_EQ(to_text(Observation{"3 (terminated)"}, 6), "\"3 (terminated)\"");
  EXPECT_EQ(to_text(Observation{"\"cash\" (reward pending)"}, 6), "\"cash\" (reward pending)");
}

TEST(ObservationText, ReadsBackWhateverTheSymbolHolds) {
  const std::array pieces{
      "",          "x",          "\"", "\"", " (terminated)", " (truncated)", " (reward 1)",
      " (reward ", " (mask 10)", ")"};
  const std::array rewards{0.0, -2.5, 1e-7, std::numeric_limits<double>::infinity(),
                           std::numeric_limits<double>::quiet_NaN()};
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i) {
    Observation observation;
    for (int piece = 0; piece < 4; ++piece) observation.symbol += pieces[random() % pieces.size()];
    if (random() % 2 == 0) observation.mask = {1, 0};
    observation.ending = static_cast<Ending>(random() % 3);
    if (random() % 2 == 0) observation.reward = rewards[random() % rewards.size()];
    const std::string text = to_text(observation, 6);
    ASSERT_TRUE(live::from_text(text) == observation) << text;
  }
}

/// Shows these observations in turn, whatever the action, and then the last one for ever.
class Scripted final : public Simulator {
 public:
  explicit Scripted(std::vector<Observation> script, std::vector<std::string> actions)
      : script_(std::move(script)), actions_(std::move(actions)) {}

  [[nodiscard]] Description describe() const override {
    return {"script", Symbols(actions_), 1, false};
  }
  void seed(std::uint64_t /*seed*/) override {}
  void reset(std::span<Sighting> /*shown*/) override { steps_ = 0; }
  void step(std::span<const std::uint32_t> /*actions*/, std::span<Sighting> shown) override {
    at_ = std::min(steps_++, script_.size() - 1);
    shown[0] = {at_, script_[at_].reward.value_or(0), script_[at_].ending};
  }
  std::string observation_name(std::uint64_t number) override { return script_[number].symbol; }
  std::span<const std::uint8_t> offered_actions(std::size_t /*episode*/) override {
    return script_[at_].mask;
  }

 private:
  std::vector<Observation> script_;
  std::vector<std::string> actions_;
  std::size_t steps_ = 0;
  std::size_t at_ = 0;
};

AnySystem scripted(std::vector<Observation> script, std::vector<std::string> actions = {"a", "b"}) {
  return std::make_shared<Scripted>(std::move(script), std::move(actions));
}

CompareOptions short_run() {
  CompareOptions options;
  options.episodes = 500;
  options.horizon = 3;
  options.threads = 1;
  return options;
}

void expect_found_and_replayed(const AnySystem& first, const AnySystem& second,
                               const CompareOptions& options = short_run()) {
  const std::vector<Step> trace = compare(first, second, options).witness.value_or(Witness{}).trace;
  ASSERT_FALSE(trace.empty());
  EXPECT_EQ(replay(first, second, trace, options).verdict, Verdict::kDifferent);
}

TEST(Live, ASymbolIsNotTakenForAMark) {
  expect_found_and_replayed(scripted({{"x (terminated)"}}),
                            scripted({{"x", {}, Ending::kTerminated}}));
  expect_found_and_replayed(scripted({{"x (mask 10)"}}), scripted({{"x", {1, 0}}}));
  expect_found_and_replayed(scripted({{"x (reward 1)"}}), scripted({{"x (reward 2)"}}));
  expect_found_and_replayed(scripted({{"x (truncated)"}, {"y"}}),
                            scripted({{"x (truncated)"}, {"z"}}));
}

TEST(Live, AWitnessWithoutItsQuotesReplays) {
  const Replay result =
      replay(scripted({{"x (terminated)"}, {"y"}}), scripted({{"x (terminated)"}, {"z"}}),
             {{"a", "x (terminated)"}, {"a", "y"}}, short_run());
  EXPECT_EQ(result.first.matched, 500U);
  EXPECT_EQ(result.second.reached, 500U);
  EXPECT_EQ(result.second.matched, 0U);
}

TEST(Live, MasksFollowTheActionsNames) {
  const AnySystem first = scripted({{"x", {1, 0}}});
  EXPECT_EQ(compare(first, scripted({{"x", {0, 1}}}, {"b", "a"}), short_run()).verdict,
            Verdict::kUndetected);
  expect_found_and_replayed(first, scripted({{"x", {1, 0}}}, {"b", "a"}));
}

TEST(Live, EveryNanIsOneReward) {
  CompareOptions options = short_run();
  options.matching.observe_rewards = true;
  const auto paying = [](double reward) { return scripted({{"x", {}, Ending::kNone, reward}}); };
  EXPECT_EQ(compare(paying(std::nan("")), paying(-std::nan("1")), options).verdict,
            Verdict::kUndetected);
  expect_found_and_replayed(paying(std::nan("")), paying(0), options);
}

Model two_outputs(const std::string& first, const std::string& second) {
  return parse_model("digraph { __start0 -> s; s -> t [label=\"a/" + first +
                         "\"]; t -> t [label=\"a/" + second + "\"]; }",
                     "outputs.dot");
}

TEST(Live, AModelsNameEndsAnEpisodeOnlyBesideASimulator) {
  const Model model = two_outputs("x (terminated)", "y");
  EXPECT_EQ(compare(model, scripted({{"x", {}, Ending::kTerminated}}, {"a"}), short_run()).verdict,
            Verdict::kUndetected);
  expect_found_and_replayed(model, scripted({{"x"}, {"y"}}, {"a"}));
  expect_found_and_replayed(model, two_outputs("x (terminated)", "z"));
  expect_found_and_replayed(two_outputs("x", "y (reward 1)"), two_outputs("x", "y (reward 2)"));

  const Comparison alike =
      compare(model, scripted({{"x (terminated)"}, {"y"}}, {"a"}), short_run());
  EXPECT_EQ(alike.verdict, Verdict::kUndetected);
  EXPECT_THAT(alike.notes, testing::Contains(testing::HasSubstr("ends an episode")));
}

TEST(Fisher, EqualsTheSumOverAllSmallTables) {
  const auto choose = [](std::uint64_t n, std::uint64_t k) {
    double ways = k <= n ? 1 : 0;
    for (std::uint64_t i = 0; i < std::min(k, n); ++i)
      ways = ways * static_cast<double>(n - i) / static_cast<double>(i + 1);
    return ways;
  };
  constexpr std::uint64_t kMost = 9;
  for (std::uint64_t n = 0; n <= kMost; ++n) {
    for (std::uint64_t m = 0; m <= kMost; ++m) {
      for (std::uint64_t cell = 0; cell < (n + 1) * (m + 1); ++cell) {
        const std::uint64_t x = cell % (n + 1);
        const std::uint64_t matched = x + cell / (n + 1);
        std::array<double, 2> tails{};
        for (std::uint64_t k = 0; k <= matched; ++k) {
          const double chance = choose(n, k) * choose(m, matched - k) / choose(n + m, matched);
          tails[0] += k <= x ? chance : 0;
          tails[1] += k >= x ? chance : 0;
        }
        ASSERT_NEAR(stats::fisher_p_value({n, x}, {m, matched - x}),
                    std::min(1.0, 2 * std::min(tails[0], tails[1])), 1e-12);
      }
    }
  }
}

// With equal sides the law is symmetric, so the normal limit is off only by about z^4 / variance.
TEST(Fisher, NearsTheNormalLimitForLargeCounts) {
  for (const double size : {4e4, 1e6, 5e8, 6e8, 1e9, 3e9, 1e12}) {
    for (const double rate : {0.5, 0.1, 0.97}) {
      for (const double z : {0.5, 2.0, 5.0}) {
        const double variance = size * rate * (1 - rate) / 2;
        const double shift = std::round(z * std::sqrt(variance));
        const auto side = [&](double matched) {
          return Replay::Side{static_cast<std::uint64_t>(size),
                              static_cast<std::uint64_t>(matched)};
        };
        const double mean = std::round(size * rate);
        const double normal = std::erfc((shift - 0.5) / std::sqrt(2 * variance));
        EXPECT_NEAR(stats::fisher_p_value(side(mean + shift), side(mean - shift)) / normal, 1,
                    (1 + std::pow(z, 4)) / variance + 1e-7)
            << size << " " << rate << " " << z;
      }
    }
  }
}

// The expected values are sums of binomial coefficients in exact fractions.
TEST(Fisher, TakesSidesOfVeryDifferentSizes) {
  const std::vector<std::tuple<Replay::Side, Replay::Side, double>> cases{
      {{200000, 0}, {200000, 503}, 5.567910777e-152},
      {{30, 9}, {1000000000, 100000000}, 0.004039658983},
      {{2936, 50}, {1000000000000, 10000000000}, 0.0006051867265},
      {{150000, 700}, {900, 1}, 0.1562218248},
  };
  for (const auto& [first, second, expected] : cases)
    EXPECT_NEAR(stats::fisher_p_value(first, second) / expected, 1, 1e-6);
}

TEST(Fisher, TakesRareMatchesInHugeCounts) {
  for (const std::uint64_t size : {400'000'000ULL, 1'000'000'000'000ULL}) {
    // All ten fall on one of two equal sides.
    EXPECT_NEAR(stats::fisher_p_value({size, 10}, {size, 0}), 2.0 / 1024, 1e-9);
    EXPECT_NEAR(stats::fisher_p_value({size, size - 10}, {size, size}), 2.0 / 1024, 1e-9);
    EXPECT_EQ(stats::fisher_p_value({size, size}, {size, 0}), 1e-300);
  }
}

}  // namespace
}  // namespace tracegap::test
