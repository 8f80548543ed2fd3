// The stand-in keeps the rules of CUDA's programming guide, and punishes code that breaks them.
#include <thrust/copy.h>
#include <thrust/system/cuda/execution_policy.h>

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "kernels/cuda/calls.hpp"
#include "tests/gpu/fixture.hpp"

namespace tracegap::test {
namespace {

using namespace kernels;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr u32 kThreads = 64;
constexpr std::size_t kBytes = kThreads * sizeof(u32);
constexpr u32 kRubbishWord = 0xa5a5a5a5;

class StandIn : public OnStandIn {
 protected:
  void SetUp() override { check(cudaMalloc(reinterpret_cast<void**>(&words_), kBytes), ""); }

  void TearDown() override {
    cudaFree(words_);
    OnStandIn::TearDown();
  }

  /// What the kernel leaves in a word for each thread, all zero at first.
  std::vector<u32> run(void (*kernel)(u32*), u32 blocks = 1) {
    std::vector<u32> result(kThreads);
    check(cudaMemsetAsync(words_, 0, kBytes), "");
    launch(kernel, {blocks, kThreads}, kBytes, words_);
    check(cudaMemcpyAsync(result.data(), words_, kBytes, cudaMemcpyDeviceToHost), "");
    synchronise("testing");
    return result;
  }

  template <class Expected>
  void expect_words(void (*kernel)(u32*), Expected expected) {
    for (const bool backwards : {false, true}) {
      machine.runs_backwards = backwards;
      const std::vector<u32> words = run(kernel);
      for (u32 thread = 0; thread < kThreads; ++thread) {
        EXPECT_EQ(words[thread], expected(thread)) << "thread " << thread;
      }
    }
  }

  DeviceScope scope_{0};
  u32* words_ = nullptr;
};

TEST_F(StandIn, RunsQueuedLaunchesInOrderOnceTheyAreWaitedFor) {
  const auto scale = +[](u32* words, double factor, u32 more) {
    words[threadIdx.x] = static_cast<u32>(words[threadIdx.x] * factor) + more * gridDim.x;
  };
  std::vector<u32> host{1, 2};
  check(cudaMemcpyAsync(words_, host.data(), 8, cudaMemcpyHostToDevice), "");
  launch(scale, {1, 2}, 0, words_, 10, 1);
  launch(scale, {2, 1}, 0, words_, 2, 3);
  check(cudaMemcpyAsync(host.data(), words_, 8, cudaMemcpyDeviceToHost), "");
  EXPECT_THAT(host, ElementsAre(1, 2));
  synchronise("");
  EXPECT_THAT(host, ElementsAre((11 * 2 + 6) * 2 + 6, 21));
  EXPECT_THAT((std::array{usage.launches, usage.synchronisations, usage.bytes_in, usage.bytes_out}),
              ElementsAre(2, 1, 8, 8));

  launch(scale, {1, 1}, 0, host.data(), 1, 1);
  EXPECT_THAT([] { synchronise(""); }, ThrowsMessage<GpuError>(HasSubstr("illegal memory")));
}

template <u32 kMark>
__global__ void peek_at_shared(u32* words) {
  __shared__ u32 fixed[kThreads];
  words[threadIdx.x] = std::exchange(
      threadIdx.x % 2 == 0 ? fixed[threadIdx.x] : dynamic_shared<u32>()[threadIdx.x], kMark);
}

TEST_F(StandIn, GivesEachBlockRubbishForSharedMemory) {
  EXPECT_THAT(run(peek_at_shared<7>, 2), Each(kRubbishWord));
}

TEST_F(StandIn, WarpOperationsKeepToTheirMasks) {
  expect_words([](u32* out) { out[threadIdx.x] = __shfl_xor_sync(kAllLanes, threadIdx.x, 5); },
               [](u32 thread) { return thread ^ 5; });
  expect_words([](u32* out) { out[threadIdx.x] = __match_any_sync(kAllLanes, threadIdx.x % 4); },
               [](u32 thread) { return 0x11111111U << thread % 4; });
  expect_words(
      [](u32* out) {
        const u32 odd = __ballot_sync(kAllLanes, threadIdx.x % 2 == 1);
        out[threadIdx.x] = __shfl_sync(threadIdx.x % 2 == 1 ? odd : ~odd, threadIdx.x, 3);
      },
      [](u32 thread) { return thread % 2 == 1 ? thread / 32 * 32 + 3 : kRubbishWord; });
  expect_words(
      [](u32* out) {
        if (threadIdx.x < 40) out[threadIdx.x] = __ballot_sync(kAllLanes, true);
      },
      [](u32 thread) { return thread < 32 ? kAllLanes : (thread < 40 ? 0xff : 0); });
  EXPECT_THAT([&] { run([](u32* out) { *out = __ballot_sync(0xffff, true); }); },
              ThrowsMessage<GpuError>(HasSubstr("different barriers")));
}

__global__ void pass_around(u32* words) {
  __shared__ u32 first;
  if (threadIdx.x == 0) first = 100;
  __syncthreads();
  dynamic_shared<u32>()[threadIdx.x] = first + threadIdx.x;
  __syncwarp();
  const u32 neighbours = dynamic_shared<u32>()[threadIdx.x ^ 1];

  using Scan = cub::BlockScan<u32, kThreads>;
  __shared__ Scan::TempStorage storage;
  u32 before = 0;
  u32 total = 0;
  Scan(storage).ExclusiveSum(neighbours, before, total);
  __syncthreads();
  Scan(storage).ExclusiveSum(1, before);
  words[threadIdx.x] = total + before;
}

TEST_F(StandIn, GoesWrongWithoutAnyOneBarrier) {
  expect_words(pass_around, [](u32 thread) { return 64 * 100 + 63 * 32 + thread; });
  const std::vector<u32> right = run(pass_around);
  const std::set<Site> barriers = usage.barriers;
  ASSERT_EQ(barriers, barriers_in("tests/gpu/stand_in_test.cu"));
  for (const Site& site : barriers) {
    machine.deleted_barrier = site;
    EXPECT_NE(run(pass_around), right) << "line " << site.line;
  }
}

TEST_F(StandIn, ReducesForTheFirstThreadAlone) {
  expect_words(
      [](u32* out) {
        using Reduce = cub::BlockReduce<u32, kThreads>;
        __shared__ Reduce::TempStorage storage;
        out[threadIdx.x] = Reduce(storage).Sum(threadIdx.x);
      },
      [](u32 thread) { return thread == 0 ? 63 * 32 : kRubbishWord; });
}

TEST_F(StandIn, RunsThrustAfterWhatWasQueued) {
  launch(+[](u32* out) { out[threadIdx.x] = threadIdx.x; }, {1, 32}, 0, words_);
  u32* const end = thrust::copy_if(thrust::cuda::par.on(cudaStreamPerThread), words_, words_ + 32,
                                   words_ + 32, [](u32 word) { return word % 15 == 1; });
  EXPECT_THAT(std::vector(words_ + 32, end), ElementsAre(1, 16, 31));
}

TEST_F(StandIn, AComparisonLeavesTheCallersDeviceCurrent) {
  machine.gpus = 3;
  const DeviceScope callers(2);
  const Model tiger = read_model("examples/tiger-85.pomdp");
  compare(tiger, tiger,
          {.episodes = 100, .device = Device::kCuda, .gpu = 1, .sampler = Sampler::kEpisodes});
  SharedGpu::close_all();
  int current = -1;
  cudaGetDevice(&current);
  EXPECT_GT(usage.launches, 0);
  EXPECT_EQ(current, 2);
}

}  // namespace
}  // namespace tracegap::test
