#include "host/api/devices/belief_devices.hpp"

#include <fmt/format.h>

#include "host/api/devices/cost_model.hpp"
#include "host/api/devices/gpus.hpp"

namespace tracegap {
namespace {

/// Unless a limit was given, the search may take this many times as much on the GPU as it could
/// have on the host.
constexpr u64 kGpuBytesPerHostByte = 32;
/// What an H100's multiprocessor is worth, by the rates in bench/README.md.
constexpr double kCoresPerMultiprocessor = 0.5;
/// Of a GPU that has not been started. A smaller one is asked about again once it has.
constexpr u32 kAssumedMultiprocessors = 132;
/// To take the memory, and for the launches of the first passes.
constexpr double kForestSeconds = 0.02;
/// Of the filters' tables, to lay them out for the GPU and send them.
constexpr double kTableBytesPerSecond = 3e8;

}  // namespace

BeliefDevices::BeliefDevices(const CompareOptions& options)
    : options_(options), obstacle_(obstacle_to_gpu(options)) {}

bool BeliefDevices::gpu_pays(const Outlook& outlook) const {
  const kernels::Gpu* started = SharedGpu::at(options_.gpu).started();
  const u32 multiprocessors =
      started != nullptr ? started->facts().multiprocessors : kAssumedMultiprocessors;
  const double gpu_seconds = outlook.cpu_seconds * static_cast<double>(outlook.threads) /
                             (multiprocessors * kCoresPerMultiprocessor);
  const double setting_up = (started != nullptr ? 0 : GpuCosts().start_seconds) + kForestSeconds +
                            static_cast<double>(outlook.table_bytes) / kTableBytesPerSecond;
  return setting_up + gpu_seconds < outlook.cpu_seconds;
}

kernels::Gpu* BeliefDevices::gpu_for(const Outlook& outlook) {
  if (obstacle_.empty() && !outlook.suits_gpu)
    obstacle_ = "a GPU takes no PSR, nor a model whose tables would not fit the limits";
  const auto is_wanted = [&] { return options_.device == Device::kCuda || gpu_pays(outlook); };
  if (!obstacle_.empty() || !is_wanted()) return nullptr;
  kernels::Gpu& gpu = SharedGpu::at(options_.gpu).start_for_beliefs();
  // Its size is known only now.
  if (!is_wanted()) return nullptr;
  gpu_name_ = gpu.facts().name;
  return &gpu;
}

u64 BeliefDevices::gpu_bytes(u64 host_bytes) const {
  return host_bytes * (options_.max_memory == kAutoMemory ? kGpuBytesPerHostByte : 1);
}

void BeliefDevices::on_failure(const kernels::GpuError& error) {
  if (dynamic_cast<const kernels::GpuOutOfMemory*>(&error) == nullptr)
    SharedGpu::at(options_.gpu).give_up(error.what());
  if (options_.device == Device::kCuda) refuse_gpu(error);
  obstacle_ = error.what();
}

void BeliefDevices::describe(Diff& result, std::size_t threads) const {
  if (!gpu_name_.empty() && obstacle_.empty()) {
    result.device = Device::kCuda;
    result.device_detail = gpu_name_ + "; a trial search matched the CPU's values";
    return;
  }
  result.device = Device::kCpu;
  result.device_detail = fmt::format("{} thread{}; {}", threads, threads == 1 ? "" : "s",
                                     obstacle_.empty() ? "too little work for a GPU" : obstacle_);
}

}  // namespace tracegap
