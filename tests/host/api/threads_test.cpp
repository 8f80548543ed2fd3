#include <gtest/gtest.h>

#include <chrono>
#include <future>
#include <thread>
#include <vector>

#include "tests/support/models.hpp"
#include "tracegap/tracegap.hpp"

namespace tracegap::test {
namespace {

TEST(Threads, ConcurrentRunsOnSharedModelsGiveTheAnswersOfRunsAlone) {
  const Model first = example("maze");
  const Model second = psr(example("maze-sticky")).model;
  const auto answers = [&](std::uint64_t seed, unsigned threads) {
    const Comparison sampled =
        compare(first, second, {.episodes = 30'000, .seed = seed, .threads = threads});
    const Bounds bounds = exact(first, second, {.horizon = 4, .threads = threads});
    return std::vector{sampled.p_value, sampled.estimate.value_or(Estimate{}).divergence,
                       bounds.low, equiv(first, second).relative_difference};
  };
  std::vector<std::future<std::vector<double>>> running(3);
  for (std::uint64_t seed = 0; seed < running.size(); ++seed) {
    running[seed] = std::async(std::launch::async, answers, seed, 2);
  }
  for (std::uint64_t seed = 0; seed < running.size(); ++seed) {
    EXPECT_EQ(running[seed].get(), answers(seed, 1));
  }
}

TEST(Threads, OneThatIsHeldUpStillFindsTheSharesUnderABudget) {
  const auto coin = [](const std::string& chances) {
    return parse_model("states: 1\nactions: 1\nobservations: 2\nT: * identity\nO: *\n" + chances,
                       "coin.pomdp");
  };
  DiffOptions options{{.time_limit = 200, .histories = 100}, {.horizon = 1}};
  options.on_progress = [](const DiffProgress&) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return true;
  };
  const Diff result = diff(coin("0.5 0.5\n"), coin("0.75 0.25\n"), options);
  const std::vector<ChangedEntry> ranked = result.explanation.value_or(TableChanges{}).ranked;
  // Heads and tails moved alike.
  ASSERT_EQ(ranked.size(), 2);
  for (const ChangedEntry& entry : ranked) EXPECT_NEAR(entry.share, 0.5, 1e-12);
}

}  // namespace
}  // namespace tracegap::test
