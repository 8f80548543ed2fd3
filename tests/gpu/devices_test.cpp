#include "host/api/devices/devices.hpp"

#include "host/api/devices/trials.hpp"
#include "host/api/job.hpp"
#include "host/methods/histories/estimator.hpp"
#include "host/methods/sources/model_pair.hpp"
#include "tests/gpu/fixture.hpp"

namespace tracegap::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

using DeviceChoice = OnStandIn;

/// Beside any CPU, such a GPU wins every round that is not small.
constexpr GpuCosts kFreeGpu{0, 0, 1e30, 1, 1e30};

Model tiger(const char* accuracy) {
  return read_model(std::string("examples/tiger-") + accuracy + ".pomdp");
}

Comparison compare_tigers(const CompareOptions& options) {
  return compare(tiger("85"), tiger("75"), options);
}

/// One side is a PSR, whose table grows while the rounds change devices.
Comparison compare_at(const GpuCosts& costs, Device device) {
  const CompareOptions options{.episodes = 120'000, .device = device};
  const kernels::Workers workers(1);
  ModelPair pair(align(tiger("85"), psr(tiger("75")).model, {}), options.seed, workers);
  Devices devices(options, workers, costs);
  pair.use(devices.make_backend(pair.systems(), {}));
  Comparison result = histories::run_estimator(pair, Request{options}.tree_settings(), workers);
  devices.describe(result);
  return result;
}

void expect_one_answer(const Comparison& first, const Comparison& second) {
  EXPECT_EQ(first.process_steps, second.process_steps);
  EXPECT_EQ(first.p_value, second.p_value);
  EXPECT_EQ(first.estimate.value_or(Estimate{-1, 0, 0}).divergence,
            second.estimate.value_or(Estimate{}).divergence);
  EXPECT_TRUE(first.policy == second.policy);
}

TEST_F(DeviceChoice, CudaPlaysNearlyAllEpisodesOnTheGpuAtAnyBudget) {
  SharedGpu::at(0).start();
  for (CompareOptions options :
       {CompareOptions{.episodes = 100}, CompareOptions{.episodes = 5000},
        CompareOptions{.episodes = 200'000},
        CompareOptions{.episodes = 800, .method = Method::kPaper, .runs = 5}}) {
    const u64 episodes = options.episodes.value_or(kDefaultEpisodes);
    SCOPED_TRACE(episodes);
    usage = {};
    options.matching.ignore_rewards = true;
    options.sampler = Sampler::kEpisodes;
    options.device = Device::kCpu;
    const Comparison on_cpu = compare_tigers(options);
    EXPECT_EQ(usage.calls, 0);
    options.device = Device::kCuda;
    const Comparison on_gpu = compare_tigers(options);
    expect_one_answer(on_cpu, on_gpu);
    EXPECT_EQ(on_gpu.device, Device::kCuda);
    EXPECT_THAT(on_gpu.device_detail,
                HasSubstr("Stand-in GPU, for " + std::to_string(usage.launches)));
    // Rollouts are on the host too, and take much of a tiny budget.
    EXPECT_GT(usage.episodes, episodes * (episodes < 10'000 ? 0.5 : 0.9));
  }
}

TEST_F(DeviceChoice, CudaTakesWhatCrowdsLeave) {
  const CompareOptions options{.episodes = 20'000, .device = Device::kCuda};
  const kernels::Workers workers(1);
  Devices devices(options, workers);
  usage = {};
  const auto make = [&](const kernels::Systems& systems, const kernels::EpisodeKind& kind) {
    return devices.make_backend(systems, kind);
  };
  EXPECT_EQ(first_failed_crowd_trial(make, kernels::dealer_targets().front(), workers),
            std::nullopt);
  EXPECT_GT(usage.singles, 0);

  const Comparison on_gpu = compare_tigers({.device = Device::kCuda, .sampler = Sampler::kCrowds});
  expect_one_answer(compare_tigers({.device = Device::kCpu, .sampler = Sampler::kCrowds}), on_gpu);
  EXPECT_THAT(on_gpu.device_detail, HasSubstr("the CPU dealt the crowds"));
}

TEST_F(DeviceChoice, AutoLeavesTheGpuAloneForASmallJob) {
  const Comparison result = compare_tigers({.episodes = 10'000});
  EXPECT_EQ(result.device, Device::kCpu);
  EXPECT_THAT(result.device_detail, HasSubstr("too little work"));
  EXPECT_EQ(usage.allocations + usage.launches, 0);
}

TEST_F(DeviceChoice, AutoTakesTheGpuOnlyWhereItWins) {
  GpuCosts slow_to_start = kFreeGpu;
  slow_to_start.start_seconds = 1e9;
  GpuCosts slow = kFreeGpu;
  slow.processes_per_multiprocessor_second = 1e-3;
  const Comparison on_cpu = compare_at(slow_to_start, Device::kAuto);
  EXPECT_EQ(on_cpu.device, Device::kCpu);
  EXPECT_EQ(compare_at(slow, Device::kAuto).device, Device::kCpu);
  EXPECT_EQ(usage.launches, 0);

  const Comparison on_gpu = compare_at(kFreeGpu, Device::kAuto);
  EXPECT_EQ(on_gpu.device, Device::kCuda);
  expect_one_answer(on_cpu, on_gpu);
  EXPECT_EQ(compare_at(slow_to_start, Device::kAuto).device, Device::kCuda) << "it has started";
}

TEST_F(DeviceChoice, SaysWhyAGpuIsNotUsed) {
  const auto expect_refusal = [](const char* reason) {
    const Comparison result = compare_at(kFreeGpu, Device::kAuto);
    EXPECT_EQ(result.device, Device::kCpu);
    EXPECT_THAT(result.device_detail, HasSubstr(reason));
    EXPECT_THAT([] { compare_tigers({.device = Device::kCuda}); },
                ThrowsMessage<Error>(HasSubstr(reason)));
    restart();
  };
  machine.gpus = 0;
  expect_refusal("no NVIDIA GPU");
  machine.driver_version = 0;
  expect_refusal("needs an NVIDIA driver for CUDA 13 (release 580 or later), and none was found");
  machine.driver_version = 12040;
  expect_refusal("(release 580 or later), and the one found is for CUDA 12.4");
  machine.failing_call = 5;
  expect_refusal("illegal memory access");
  machine.memory_bytes = 1000;
  expect_refusal("memory ran out");
  EXPECT_THAT([] { compare_tigers({.device = Device::kCuda, .gpu = 1}); },
              ThrowsMessage<Error>(HasSubstr("there is no GPU 1")));
}

TEST_F(DeviceChoice, AutoGoesOnWithANoteWhereverMemoryRunsOut) {
  const Comparison whole = compare_at(kFreeGpu, Device::kAuto);
  ASSERT_THAT(whole.notes, testing::IsEmpty());
  for (u64 allocation = usage.allocations; allocation > 0; --allocation) {
    SCOPED_TRACE(allocation);
    restart();
    machine.failing_allocation = allocation;
    const Comparison result = compare_at(kFreeGpu, Device::kAuto);
    expect_one_answer(whole, result);
    EXPECT_EQ(result.device, Device::kCpu);
    EXPECT_THAT(result.notes, testing::ElementsAre(HasSubstr("memory ran out")));
  }
}

TEST_F(DeviceChoice, AFaultInAnyCallIsAnError) {
  machine.multiprocessors = 1;
  const CompareOptions options{.horizon = 2, .episodes = 200, .device = Device::kCuda};
  compare_tigers(options);
  // The calls in between are the trial's further rounds.
  constexpr u64 kCallsAtEachEnd = 16;
  for (u64 call = 1, calls = usage.calls; call <= calls; ++call) {
    if (call > kCallsAtEachEnd && call + kCallsAtEachEnd <= calls) continue;
    restart();
    machine.multiprocessors = 1;
    machine.failing_call = call;
    EXPECT_THAT([&] { compare_tigers(options); },
                ThrowsMessage<Error>(HasSubstr("illegal memory access")))
        << "call " << call;
  }
}

TEST_F(DeviceChoice, AutoAvoidsAGpuThatHasFailed) {
  compare_at(kFreeGpu, Device::kAuto);
  machine.failing_call = usage.calls + 10;
  EXPECT_THROW(compare_at(kFreeGpu, Device::kAuto), Error);
  machine = {};
  EXPECT_THAT(compare_at(kFreeGpu, Device::kAuto).device_detail, HasSubstr("earlier, CUDA failed"));
}

TEST_F(DeviceChoice, RowsOfAMatrixShareTwoGpus) {
  machine.gpus = 2;
  const std::vector<ModelSource> models{tiger("85"), tiger("75"), tiger("85"), tiger("75")};
  const BatchResult on_cpu =
      matrix(models, {.defaults = {.episodes = 9000, .device = Device::kCpu}});
  EXPECT_EQ(usage.calls, 0);
  const BatchResult on_gpus =
      matrix(models, {.defaults = {.episodes = 9000, .device = Device::kCuda}, .jobs = 6});
  ASSERT_EQ(on_gpus.rows.size(), 6);
  for (std::size_t row = 0; row < 6; ++row) {
    EXPECT_THAT(on_gpus.rows[row].json, HasSubstr(R"("device":"cuda")"));
    EXPECT_EQ(on_gpus.rows[row].p_value, on_cpu.rows[row].p_value);
    EXPECT_EQ(on_gpus.rows[row].estimate.value_or(Estimate{-1, 0, 0}).divergence,
              on_cpu.rows[row].estimate.value_or(Estimate{}).divergence);
  }
}

TEST_F(DeviceChoice, RowsOfASweepShareTwoGpus) {
  machine.gpus = 2;
  const auto swept_on = [](Device device) {
    return sweep(tiger("85"),
                 {.seeds = 2,
                  .batch = {.defaults = {.episodes = 2000, .device = device, .black_box = true}}});
  };
  const BatchResult on_cpu = swept_on(Device::kCpu);
  EXPECT_EQ(usage.calls, 0);
  const BatchResult on_gpus = swept_on(Device::kCuda);
  ASSERT_EQ(on_gpus.rows.size(), 8);
  for (std::size_t row = 0; row < 8; ++row) {
    EXPECT_THAT(on_gpus.rows[row].json, HasSubstr(R"("device":"cuda")"));
    EXPECT_EQ(on_gpus.rows[row].p_value, on_cpu.rows[row].p_value);
  }
}

/// A CPU that takes 10 ns a process has been timed for `seconds`.
CostModel timed_for(double seconds) {
  CostModel model({.start_seconds = 1,
                   .launch_seconds = 1e-4,
                   .processes_per_multiprocessor_second = 1e8,
                   .multiprocessors = 10,
                   .bytes_per_second = 1e9});
  for (int round = 0; round < 2; ++round)
    model.record_cpu_round(static_cast<u64>(seconds / 2 * 1e8), seconds / 2);
  return model;
}

TEST(CostModel, WeighsTheSavingAgainstStartingAndUploading) {
  // A million processes take the CPU 10 ms, and the GPU 1 ms and a launch.
  const CostModel model = timed_for(0.2);
  EXPECT_NEAR(model.saving({1'000'000}), 0.0089, 1e-9);
  EXPECT_LT(model.saving({10'000}), 0);
  EXPECT_NEAR(model.saving({1'000'000, 12'000'000}), 0.0089 - 0.012, 1e-9);
  EXPECT_FALSE(model.repays_setting_up({1'000'000}, 110e6, 0, false, 0));
  EXPECT_TRUE(model.repays_setting_up({1'000'000}, 115e6, 0, false, 0));
  EXPECT_FALSE(model.repays_setting_up({1'000'000}, 115e6, 0, false, 100'000'000));
  EXPECT_TRUE(model.repays_setting_up({1'000'000}, 0, 0, true, 1'000'000));
  EXPECT_TRUE(model.repays_setting_up({1'000'000}, 0, 0.995, false, 0));
}

TEST(CostModel, TrustsNeitherABriefTimingNorOneSlowRound) {
  EXPECT_FALSE(timed_for(0.01).repays_setting_up({1'000'000}, 1e12, 0, false, 0));
  CostModel model = timed_for(0.2);
  model.record_cpu_round(1000, 1);
  EXPECT_NEAR(model.saving({1'000'000}), 0.0089, 1e-9);
}

}  // namespace
}  // namespace tracegap::test
