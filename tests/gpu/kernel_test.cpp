#include <atomic>
#include <numeric>
#include <thread>

#include "host/api/backend_trials.hpp"
#include "host/api/crowd_trials.hpp"
#include "host/sources/model_pair.hpp"
#include "kernels/cpu/plain_backend.hpp"
#include "kernels/cuda/gpu_backend.hpp"
#include "tests/gpu/fixture.hpp"

namespace tracegap::test {
namespace {

using kernels::Gpu;
using kernels::LaunchShape;

using GpuKernel = OnStandIn;

BackendMaker on(Gpu& gpu, const LaunchShape& shape = {}) {
  return [&gpu, shape](const kernels::Systems& systems, const kernels::EpisodeKind& kind) {
    return make_gpu_backend(systems, kind, gpu, shape);
  };
}

/// The mazes, under a tree that holds all that the first episodes saw.
struct FrozenMazes {
  explicit FrozenMazes(u64 seed, u32 horizon = 4)
      : pair(align(read_model("examples/maze.pomdp"), read_model("examples/maze-sticky.pomdp"), {}),
             seed, workers),
        tree(pair.tree_spec(horizon, u64{1} << 28)) {
    for (u32 depth = 0; depth < horizon; ++depth) {
      tree.absorb(play(*plain, 4000), workers);
      std::vector<BranchId> branches;
      for (const NodeId node : tree.nodes()) {
        for (const EdgeId edge : tree.edges_of(node)) {
          tree.for_each_branch(
              edge, [&](const Branch& branch) { branches.push_back({edge, branch.observation}); });
        }
      }
      for (const BranchId& branch : branches) tree.ensure_child(branch);
    }
  }

  const kernels::Counts& play(kernels::Backend& backend, u64 episodes) const {
    backend.freeze(tree.view(1));
    backend.run(0, episodes);
    return backend.collect();
  }

  [[nodiscard]] bool matches(kernels::Backend& backend, u64 episodes) const {
    return play(backend, episodes) == play(*plain, episodes);
  }

  kernels::Workers workers{1};
  ModelPair pair;
  Tree tree;
  std::unique_ptr<kernels::Backend> plain = make_plain_backend(pair.systems(), {});
};

TEST_F(GpuKernel, GivesThePlainCountsInWholeRounds) {
  Gpu gpu(0);
  EXPECT_EQ(first_failed_trial(on(gpu)), std::nullopt);
}

TEST_F(GpuKernel, GivesThePlainCountsInSmallLaunches) {
  Gpu gpu(0);
  EXPECT_EQ(first_failed_trial(on(gpu, {7, 3, 1000, 1 << 14, 3})), std::nullopt);
}

TEST_F(GpuKernel, GivesThePlainCountsForWhatCrowdsLeave) {
  Gpu gpu(0);
  EXPECT_EQ(first_failed_crowd_trial(on(gpu, {.episodes = 500}), kernels::dealer_targets().front(),
                                     kernels::Workers(1)),
            std::nullopt);
  EXPECT_GT(usage.singles, 0);
}

TEST_F(GpuKernel, FitsItsCacheToAnOlderGpuWithFullBlocks) {
  machine.shared_bytes = 64 << 10;
  machine.block_threads = 768;
  machine.multiprocessors = 2;
  Gpu gpu(0);
  EXPECT_EQ(gpu.facts().cache_bits, 12);
  EXPECT_TRUE(passes_first_trial(on(gpu)));
}

TEST_F(GpuKernel, FailsItsTrialWithoutAnyOneBarrier) {
  SharedGpu::at(0).start();
  const std::set<Site> barriers = usage.barriers;
  ASSERT_EQ(barriers, barriers_in("kernels/cuda/round_kernel.hpp"));
  ASSERT_FALSE(barriers.empty());
  for (const Site& site : barriers) {
    restart();
    machine.deleted_barrier = site;
    // Tables that have not arrived then lead to wrong counts, and not out of bounds.
    machine.zeroes_memory = true;
    EXPECT_THAT([] { SharedGpu::at(0).start(); },
                testing::ThrowsMessage<kernels::GpuError>(testing::HasSubstr("other counts")))
        << "line " << site.line;
  }
}

TEST_F(GpuKernel, TrialBatchLoopsOverEpisodesAndMissesTheCache) {
  machine.block_threads = 768;
  machine.multiprocessors = 132;
  SharedGpu::at(0).start();
  EXPECT_GE(usage.episodes_per_thread, 2);
  EXPECT_GT(usage.singles, 0);
  EXPECT_GT(usage.shared_atomics, usage.episodes);
  EXPECT_GT(usage.global_atomics, usage.episodes);
}

TEST_F(GpuKernel, TakesOneLaunchARoundAndMovesOnlyWhatChanged) {
  Gpu gpu(0);
  FrozenMazes mazes(1);
  const auto backend = on(gpu)(mazes.pair.systems(), {});
  ASSERT_TRUE(mazes.matches(*backend, 1));
  ASSERT_GT(usage.bytes_in, 20'000);

  const u32 actions = mazes.tree.spec().actions;
  std::vector<double> weights(actions, 1);
  weights[0] = 5;
  TreePolicy::Scratch scratch;
  mazes.tree.policy().set(kRoot, weights, scratch);
  usage = {};
  EXPECT_TRUE(mazes.matches(*backend, 1));
  EXPECT_EQ(usage.launches, 1);
  EXPECT_EQ(usage.synchronisations, 1);
  EXPECT_EQ(usage.allocations, 0);
  // A sector and its address take 40 bytes, and hold two columns. A step touches one record.
  EXPECT_EQ(usage.bytes_in, (actions + 1) / 2 * 40);
  EXPECT_LE(usage.bytes_out, 8 + 4 * 4 * 16);
}

TEST_F(GpuKernel, RunsEpisodesThatDoNotFollowOneAnother) {
  Gpu gpu(0);
  const FrozenMazes mazes(1);
  const auto backend = on(gpu, {.episodes = 300})(mazes.pair.systems(), {});
  for (kernels::Backend* each : {backend.get(), mazes.plain.get()}) {
    each->freeze(mazes.tree.view(16));
    for (const auto& [first, count] : {std::pair{900, 1}, {0, 0}, {20, 700}, {720, 5}, {3, 9}})
      each->run(first, count);
  }
  EXPECT_TRUE(backend->collect() == mazes.plain->collect());
}

TEST_F(GpuKernel, GivesItsCacheToTheBusiestSlots) {
  Gpu gpu(0);
  const FrozenMazes mazes(1);
  constexpr u32 kLines = 64;
  const auto backend = on(gpu, {.cache_bits = 6})(mazes.pair.systems(), {});
  const kernels::Counts& counts = mazes.play(*backend, 5000);
  std::array<u64, kLines> busiest{};
  for (u32 slot = 0; slot < counts.slots.size(); ++slot) {
    busiest[slot % kLines] =
        std::max<u64>(busiest[slot % kLines], counts.slots[slot][0] + counts.slots[slot][1]);
  }
  usage = {};
  mazes.play(*backend, 5000);
  EXPECT_EQ(usage.shared_atomics, std::accumulate(busiest.begin(), busiest.end(), u64{0}));
}

TEST_F(GpuKernel, PlaysTheRoundsOfWaitingThreadsInOneLaunch) {
  constexpr u32 kRows = 6;
  machine.multiprocessors = 8;
  Gpu gpu(0);
  std::atomic<bool> gpu_is_busy = false;
  machine.before_kernel = [&] {
    if (gpu_is_busy.exchange(true)) return;
    while (gpu.waiting() < kRows - 1) std::this_thread::yield();
  };
  std::vector<std::jthread> rows;
  for (u32 row = 0; row < kRows; ++row) {
    rows.emplace_back([&, row] {
      const FrozenMazes mazes(row, 1 + row % 3);
      EXPECT_TRUE(mazes.matches(*on(gpu)(mazes.pair.systems(), {}), 1 + 400 * row * row)) << row;
    });
    while (!gpu_is_busy) std::this_thread::yield();
  }
  rows.clear();
  EXPECT_EQ(usage.parts, kRows);
  EXPECT_EQ(usage.launches, 2);
}

TEST_F(GpuKernel, ReusesMemoryAndGivesItUpWhenShort) {
  constexpr std::size_t kMiB = std::size_t{1} << 20;
  machine.memory_bytes = 5 * kMiB;
  Gpu gpu(0);
  gpu.take(kernels::Memory::kDevice, 2 * kMiB);
  gpu.take(kernels::Memory::kDevice, 2 * kMiB - 5);
  EXPECT_EQ(usage.allocations, 1);
  const Gpu::Buffer large = gpu.take(kernels::Memory::kDevice, 4 * kMiB);
  EXPECT_THROW(gpu.take(kernels::Memory::kDevice, 2 * kMiB), kernels::GpuOutOfMemory);
}

}  // namespace
}  // namespace tracegap::test
