// What the GPU is asked for on public models, counted on the stand-in. The figures are printed.
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "tests/gpu/fixture.hpp"

namespace tracegap::test {
namespace {

class FullGpuTraffic : public OnStandIn {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(shared_ / "cases")) GTEST_SKIP() << "there is no " << shared_;
  }

  /// Version 0.1.0 made at least 635 launches and 1,200 synchronisations a row.
  void expect_a_twentieth(const char* name, BatchOptions options) const {
    constexpr std::size_t kRows = 55;
    restart();
    options.defaults.episodes = 1'000'000;
    const BatchResult result = batch(shared_ / "cases/divergence.tsv", options);
    ASSERT_EQ(result.rows.size(), kRows);
    for (const BatchRow& row : result.rows) EXPECT_EQ(row.error, "");
    EXPECT_LE(usage.launches, kRows * 635 / 20);
    EXPECT_LE(usage.synchronisations, kRows * 1200 / 20);
    fmt::print(
        "{}: {} launches of {} parts, {} synchronisations, {} allocations, {} MB in, {} MB out, {} "
        "episodes, {} singles\n",
        name, usage.launches, usage.parts, usage.synchronisations, usage.allocations,
        usage.bytes_in / 1'000'000, usage.bytes_out / 1'000'000, usage.episodes, usage.singles);
  }

  const char* setting_ = std::getenv("TRACEGAP_SHARED");
  std::filesystem::path shared_ = setting_ != nullptr ? setting_ : "../shared";
};

// With one row at a time no launch is shared, so this count is the most, and is always the same.
TEST_F(FullGpuTraffic, BatchOfEpisodesOnTheGpu) {
  expect_a_twentieth(
      "episodes, cuda, one job",
      {.defaults = {.device = Device::kCuda, .sampler = Sampler::kEpisodes}, .jobs = 1});
  EXPECT_GT(usage.episodes, 0.95 * 55e6);
}

TEST_F(FullGpuTraffic, BatchOfCrowdsOnTheGpu) {
  expect_a_twentieth(
      "crowds, cuda, one job",
      {.defaults = {.device = Device::kCuda, .sampler = Sampler::kCrowds}, .jobs = 1});
}

TEST_F(FullGpuTraffic, BatchAtTheDefaults) {
  expect_a_twentieth("defaults", {});
}

TEST_F(FullGpuTraffic, AtomicsForEachStep) {
  for (const std::string name : {"tiger.95", "hallway", "tag-avoid"}) {
    restart();
    const u64 steps =
        compare(read_model(shared_ / "corpus/pomdp/cassandra" / (name + ".pomdp")),
                read_model(shared_ / "cases/models" / (name + ".spread-observations.pomdp")),
                {.episodes = 10'000'000, .device = Device::kCuda, .sampler = Sampler::kEpisodes})
            .process_steps;
    const double share = static_cast<double>(usage.global_atomics) / static_cast<double>(steps);
    fmt::print("{}: {:.3f} atomics a step\n", name, share);
    EXPECT_LT(share, 0.5) << "counting each step alone would take 1";
  }
}

}  // namespace
}  // namespace tracegap::test
