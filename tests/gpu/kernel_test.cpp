#include <atomic>
#include <thread>

#include "host/api/devices/random_dynamics.hpp"
#include "host/api/devices/trials.hpp"
#include "host/methods/sources/model_pair.hpp"
#include "host/systems/model/sampling_table.hpp"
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
  explicit FrozenMazes(u64 seed, u32 horizon = 4, u32 most_rounds = 4)
      : pair(align(read_model("examples/maze.pomdp"), read_model("examples/maze-sticky.pomdp"), {}),
             seed, workers),
        tree(pair.tree_spec(horizon, u64{1} << 28)) {
    grow(std::min(horizon, most_rounds));
  }

  void grow(u32 rounds) {
    for (u32 round = 0; round < rounds; ++round) {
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
  EXPECT_EQ(first_failed_trial(on(gpu, {2, 5000, 1 << 14, 1 << 12})), std::nullopt);
}

TEST_F(GpuKernel, GivesThePlainCountsForWhatCrowdsLeave) {
  Gpu gpu(0);
  EXPECT_EQ(first_failed_crowd_trial(on(gpu, {.episodes = 500, .novel_keys = 1}),
                                     kernels::dealer_targets().front(), kernels::Workers(1)),
            std::nullopt);
  EXPECT_GT(usage.singles, 0);
}

TEST_F(GpuKernel, GivesThePlainCountsWhicheverThreadRunsFirst) {
  machine.runs_backwards = true;
  Gpu gpu(0);
  EXPECT_TRUE(passes_first_trial(on(gpu)));
}

TEST_F(GpuKernel, EndsALaunchBeforeItsNovelObservationsOverflow) {
  constexpr u32 kKeys = 2048;
  const RandomShape shape{3, 16, 20'000, 3, 1000};
  const SamplingTable table(random_dynamics(shape, 1), SamplingTable::Form::kJoint);
  const kernels::Systems systems{{table.view(), table.view()}, 0};
  const Tree root({shape.actions, shape.observations, 1, 1 << 20});
  Gpu gpu(0);
  const auto backend = on(gpu, {.novel_keys = kKeys})(systems, {});
  const auto plain = make_plain_backend(systems, {});
  for (kernels::Backend* each : {backend.get(), plain.get()}) {
    each->freeze(root.view(1));
    each->run(0, 10'000);
  }
  const kernels::Counts& expected = plain->collect();
  ASSERT_GT(expected.novel.size(), 2 * kKeys) << "the places in the table";
  EXPECT_TRUE(backend->collect() == expected);
}

TEST_F(GpuKernel, FollowsATreeThroughRoundsThatItMissedAndThenAnotherTree) {
  Gpu gpu(0);
  FrozenMazes mazes(1, 6, 1);
  const auto backend = on(gpu)(mazes.pair.systems(), {});
  EXPECT_TRUE(mazes.matches(*backend, 2000));
  mazes.grow(3);
  EXPECT_TRUE(mazes.matches(*backend, 2000));
  EXPECT_TRUE(FrozenMazes(1, 3).matches(*backend, 2000));
}

TEST_F(GpuKernel, FailsItsTrialWithoutAnyOneBarrier) {
  SharedGpu::at(0).start();
  const std::set<Site> barriers = usage.barriers;
  ASSERT_EQ(barriers, barriers_in("kernels/cuda/round_kernel.hpp"));
  ASSERT_FALSE(barriers.empty());
  ASSERT_THAT(barriers_in("kernels/cuda/last_steps.hpp"), testing::IsEmpty());
  for (const Site& site : barriers) {
    restart();
    machine.deleted_barrier = site;
    // Tables that have not arrived then lead to wrong counts, and not out of bounds.
    machine.zeroes_memory = true;
    EXPECT_THAT(
        [] { SharedGpu::at(0).start(); },
        testing::ThrowsMessage<kernels::GpuError>(testing::ContainsRegex("other counts|ran none")))
        << "line " << site.line;
  }
}

TEST_F(GpuKernel, TrialBatchLoopsOverEpisodesAndHasSingles) {
  machine.multiprocessors = 132;
  SharedGpu::at(0).start();
  EXPECT_GE(usage.episodes_per_thread, 2);
  EXPECT_GT(usage.singles, 0);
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
  mazes.tree.policy().set(kRoot, weights);
  usage = {};
  EXPECT_TRUE(mazes.matches(*backend, 1));
  EXPECT_EQ(usage.launches, 1);
  EXPECT_EQ(usage.synchronisations, 1);
  EXPECT_EQ(usage.allocations, 0);
  // A sector and its address take 40 bytes, and hold two columns. A process leaves one record.
  EXPECT_EQ(usage.bytes_in, (actions + 1) / 2 * 40);
  EXPECT_LE(usage.bytes_out, 12 + 4 * 16);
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

TEST_F(GpuKernel, AWarpThatEndsOnOneSlotMakesOneAddition) {
  constexpr u32 kSteps = 5;
  constexpr u32 kEpisodes = 64;
  const SamplingTable table(random_dynamics({1, 1, 1, 1, 1}, 1), SamplingTable::Form::kJoint);
  Tree chain({1, 1, kSteps, 1 << 20});
  for (u32 edge = 0; edge < kSteps; ++edge) {
    chain.add(std::vector<kernels::NovelCount>{{edge, 0, {0, 0}}});
    chain.ensure_child({EdgeId(edge), 0});
  }
  Gpu gpu(0);
  const auto backend = on(gpu)({{table.view(), table.view()}, 0}, {});
  backend->freeze(chain.view(1));
  backend->run(0, kEpisodes);
  EXPECT_EQ(chain.absorb(backend->collect(), kernels::Workers(1)), kEpisodes * 4 * kSteps);
  // A claim and four processes for each warp's worth of episodes; then a last claim by each of a
  // block's eight warps, and a place for the one record.
  EXPECT_EQ(usage.global_atomics, kEpisodes / 32 * (1 + 4) + 8 + 1);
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
