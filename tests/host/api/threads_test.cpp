#include <gtest/gtest.h>

#include <future>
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

}  // namespace
}  // namespace tracegap::test
