#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/models.hpp"

namespace tracegap::test {
namespace {

using testing::HasSubstr;

Estimate estimate_of(const Comparison& result) {
  EXPECT_TRUE(result.estimate.has_value());
  return result.estimate.value_or(Estimate{});
}

Witness witness_of(const Comparison& result) {
  EXPECT_EQ(result.verdict, Verdict::kDifferent);
  return result.witness.value_or(Witness{});
}

Comparison tigers(const CompareOptions& options) {
  return compare(example("tiger-85"), example("tiger-75"), options);
}

// By hand, horizon 2 gives 0.95 * (0.745 - 0.625)^2. A separate exact solver gave the one for 10.
TEST(Compare, TigersAtTheirKnownDivergence) {
  EXPECT_NEAR(exact_divergence(example("tiger-85"), example("tiger-75"), 2, 0.95), 0.01368, 1e-12);
  for (const auto& [horizon, exact] : {std::pair{2U, 0.01368}, std::pair{10U, 0.0295958995}}) {
    const Estimate estimate = estimate_of(tigers({.horizon = horizon, .alpha = 1e-6}));
    EXPECT_LT(estimate.low, exact);
    EXPECT_GT(estimate.high, exact);
    EXPECT_GT(estimate.low, 0.9 * exact);
  }
}

TEST(Compare, TigersAgreeOnTheFirstStep) {
  const Comparison result = tigers({.horizon = 1});
  EXPECT_EQ(result.verdict, Verdict::kUndetected);
  EXPECT_FALSE(result.witness.has_value());
  EXPECT_EQ(estimate_of(result).low, 0);
  EXPECT_EQ(result.process_steps, 4'000'000U);
  EXPECT_EQ(result.search.depth, 1U);
}

TEST(Compare, TheWitnessHasTheModelsProbabilities) {
  const Witness witness = witness_of(tigers({.episodes = 100'000}));
  ASSERT_EQ(witness.trace.size(), 2U);
  EXPECT_EQ(witness.trace[0].action, "listen");
  EXPECT_EQ(witness.trace[1].action, "listen");
  const bool repeated = witness.trace[0] == witness.trace[1];
  EXPECT_NEAR(witness.p_first, repeated ? 0.745 : 0.255, 1e-12);
  EXPECT_NEAR(witness.p_second, repeated ? 0.625 : 0.375, 1e-12);
}

TEST(Compare, ReachesTheExactValueOnRandomModels) {
  for (int seed = 0; seed < 6; ++seed) {
    const DenseModel model = random_model(4, 2, 3, seed);
    const Model first = model.parsed();
    const Model second = mixed(model, random_model(4, 2, 3, 100 + seed), 0.3).parsed();
    const double exact = exact_divergence(first, second, 4, 0.9);
    const Estimate estimate = estimate_of(
        compare(first, second, {.horizon = 4, .gamma = 0.9, .alpha = 1e-6, .black_box = true}));
    EXPECT_LT(estimate.low, exact) << seed;
    EXPECT_GT(estimate.high, exact) << seed;
  }
}

TEST(Compare, FindsTheWayThroughAMaze) {
  // Four moves that each succeed 9 times in 10, the last of them 7 times in one maze.
  const Comparison result = compare(example("maze"), example("maze-sticky"),
                                    {.horizon = 4, .alpha = 1e-6, .black_box = true});
  const double exact = std::pow(0.95 * 0.9 * 0.9, 3) * 2 * 0.2 * 0.2;
  EXPECT_LT(estimate_of(result).low, exact);
  EXPECT_GT(estimate_of(result).high, exact);
  EXPECT_EQ(witness_of(result).trace.size(), 4U);
}

TEST(Compare, FindsADifferenceAtStep100) {
  for (const int actions : {1, 2, 5, 30}) {
    const Comparison result = compare(fuse(100, actions, 0), fuse(100, actions, 1),
                                      {.horizon = 100, .episodes = 20'000, .black_box = true});
    EXPECT_EQ(witness_of(result).trace.size(), 100U) << actions;
    EXPECT_NEAR(estimate_of(result).divergence, 2 * std::pow(0.95, 99), 1e-12) << actions;
  }
  EXPECT_EQ(compare(fuse(100, 2, 0), fuse(100, 2, 1), {.horizon = 99, .episodes = 20'000}).verdict,
            Verdict::kUndetected);
}

TEST(Compare, ADeepDifferenceNeedNotBeValuableOrCertain) {
  const CompareOptions options{
      .horizon = 100, .gamma = 0.01, .early_stop = true, .black_box = true};
  EXPECT_EQ(witness_of(compare(fuse(100, 4, 0), fuse(100, 4, 1), options)).trace.size(), 100U);
  EXPECT_EQ(witness_of(compare(fuse(100, 4, 0.5), fuse(100, 4, 0.6), options)).trace.size(), 100U);
}

TEST(Compare, OpensACombinationLock) {
  // Only one of the 5^6 sequences of six actions shows the difference.
  const auto lock = [](const char* opened) {
    std::string text = "states: 8 actions: 5 observations: shut open start: 0\nO: * : * 1 0\n";
    for (int state = 0; state < 8; ++state) {
      for (int action = 0; action < 5; ++action) {
        const bool right = state < 6 && action == (3 * state + 1) % 5;
        text += fmt::format("T: {} : {} : {} 1\n", action, state, right ? state + 1 : 7);
      }
    }
    return parse_model(text + "O: * : 6 " + opened);
  };
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const Comparison result = compare(
        lock("1 0"), lock("0 1"),
        {.horizon = 6, .episodes = 4'000'000, .seed = seed, .early_stop = true, .black_box = true});
    EXPECT_EQ(witness_of(result).trace.size(), 6U) << seed;
  }
}

TEST(Compare, IdenticalDeterministicSystemsGiveZero) {
  const Comparison result =
      compare(fuse(100, 3, 1), fuse(100, 3, 1), {.horizon = 100, .episodes = 20'000});
  EXPECT_EQ(result.verdict, Verdict::kUndetected);
  EXPECT_EQ(result.p_value, 1);
  EXPECT_EQ(estimate_of(result).divergence, 0);
  EXPECT_LT(estimate_of(result).high, 1e-3);
  EXPECT_EQ(result.search.depth, 100U);
}

TEST(Compare, OppositeSystemsGiveTwo) {
  const Estimate estimate = estimate_of(compare(fuse(1, 1, 0), fuse(1, 1, 1), {.episodes = 1000}));
  EXPECT_EQ(estimate.divergence, 2);
  // 500 held-out steps cannot rule out a rare exception.
  EXPECT_LT(estimate.low, 2 * std::pow(1 - std::log(100) / 500, 2));
}

TEST(Compare, SpendsExactlyItsBudget) {
  for (const unsigned episodes : {1, 2, 3, 5, 63, 64, 85, 86, 100, 107, 1000}) {
    const Comparison result = tigers({.episodes = episodes, .matching = {.ignore_rewards = true}});
    EXPECT_EQ(result.episodes, episodes);
    EXPECT_GE(estimate_of(result).high, estimate_of(result).divergence);
  }
}

TEST(Compare, AnEarlyStopStillEvaluates) {
  const Comparison result = tigers({.early_stop = true});
  EXPECT_LE(result.p_value, 0.01);
  EXPECT_LT(result.episodes, 100'000U);
  EXPECT_LT(estimate_of(result).low, 0.0296);
}

TEST(Compare, AnInterruptedRunKeepsItsVerdictButHasNoEstimate) {
  CompareOptions options{.episodes = 100'000'000'000};
  options.on_progress = [](const Progress& progress) { return progress.p_value > 1e-9; };
  const Comparison result = tigers(options);
  EXPECT_TRUE(result.interrupted);
  EXPECT_FALSE(result.estimate.has_value());
  EXPECT_FALSE(witness_of(result).trace.empty());
}

TEST(Compare, SaysWhenMemoryStoppedTheTree) {
  const Model model = random_model(5, 4, 12, 1).parsed();
  const Comparison result = compare(model, model, {.episodes = 200'000, .max_memory = 1 << 20});
  EXPECT_TRUE(result.search.memory_limited);
  EXPECT_THAT(result.notes, testing::Contains(HasSubstr("`max_memory`")));
  EXPECT_EQ(result.verdict, Verdict::kUndetected);
}

TEST(Compare, RefusesModelsThatLeaveNoMemoryAndSaysHowMuchWouldDo) {
  const Model model = random_model(160, 4, 3, 1).parsed();
  for (const Method method : {Method::kConditioned, Method::kPaper}) {
    CompareOptions options{.horizon = 2, .episodes = 1000, .method = method, .max_memory = 1 << 20};
    const std::string message = error_of([&] { compare(model, model, options); });
    ASSERT_THAT(message, HasSubstr("`max_memory`"));
    options.max_memory = std::stoull(message.substr(message.rfind(" to ") + 4)) << 20;
    EXPECT_EQ(compare(model, model, options).episodes, 1000U);
  }
}

TEST(Compare, RefusesOptionsOutOfRange) {
  EXPECT_THAT(error_of([] { tigers({.horizon = 0}); }), HasSubstr("`horizon`"));
  EXPECT_THAT(error_of([] { tigers({.gamma = std::nan("")}); }), HasSubstr("`gamma`"));
  EXPECT_THAT(error_of([] { tigers({.episodes = 0}); }), HasSubstr("`episodes`"));
  EXPECT_THAT(error_of([] { tigers({.alpha = 1}); }), HasSubstr("`alpha`"));
}

}  // namespace
}  // namespace tracegap::test
