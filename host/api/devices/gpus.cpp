#include "host/api/devices/gpus.hpp"

#include <unistd.h>

#include <map>
#include <utility>

#include "host/api/devices/trials.hpp"
#include "kernels/cuda/gpu_backend.hpp"
#include "tracegap/error.hpp"
#include "tracegap/gpu.hpp"

namespace tracegap {
namespace {

struct SharedGpus {
  std::mutex mutex;
  /// By process too, since a child of `fork` cannot use what its parent started.
  std::map<std::pair<pid_t, unsigned>, SharedGpu> all;
};

/// Never destroyed, since CUDA may have shut down by then.
SharedGpus& shared_gpus() {
  static auto* const gpus = new SharedGpus;
  return *gpus;
}

/// So few blocks that every thread runs several episodes, and little memory, which is quick to
/// take.
constexpr kernels::LaunchShape kTrialShape{
    .blocks = 2, .episodes = 4096, .transfer_bytes = 1 << 20, .novel_keys = 1 << 14};

}  // namespace

SharedGpu& SharedGpu::at(unsigned index) {
  const std::scoped_lock lock(shared_gpus().mutex);
  return shared_gpus().all.try_emplace({getpid(), index}, index).first->second;
}

void SharedGpu::close_all() {
  const std::scoped_lock lock(shared_gpus().mutex);
  shared_gpus().all.clear();
}

kernels::Gpu& SharedGpu::start() {
  const std::scoped_lock lock(mutex_);
  if (!fault_.empty()) throw kernels::GpuError(fault_);
  if (gpu_) return *gpu_;
  forgone = 0;
  auto gpu = std::make_unique<kernels::Gpu>(index_);
  if (!passes_first_trial([&](const kernels::Systems& systems, const kernels::EpisodeKind& kind) {
        return kernels::make_gpu_backend(systems, kind, *gpu, kTrialShape);
      })) {
    fault_ = gpu->facts().name + " gave other counts than the CPU on a trial batch";
    throw kernels::GpuError(fault_);
  }
  gpu_ = std::move(gpu);
  started_ = gpu_.get();
  return *gpu_;
}

kernels::Gpu& SharedGpu::start_for_beliefs() {
  kernels::Gpu& gpu = start();
  const std::scoped_lock lock(mutex_);
  searches_rightly_ = searches_rightly_ || passes_belief_trial(gpu);
  if (searches_rightly_) return gpu;
  fault_ = gpu.facts().name + " gave other values than the CPU in a trial search";
  throw kernels::GpuError(fault_);
}

std::string obstacle_to_gpu(const CompareOptions& options) {
  if (options.device == Device::kCpu) return "as asked";
  if (options.device == Device::kAuto) return kernels::evident_lack_of_gpu().value_or("");
  try {
    SharedGpu::at(options.gpu).start();
    return "";
  } catch (const kernels::GpuError& error) {
    refuse_gpu(error);
  }
}

std::future<void> start_gpu(unsigned index) {
  return std::async(std::launch::async, [index] {
    try {
      if (!kernels::evident_lack_of_gpu()) SharedGpu::at(index).start();
    } catch (const kernels::GpuError&) {
      return;
    }
  });
}

void refuse_gpu(const kernels::GpuError& error) {
  throw Error(std::string("`device=cuda` cannot be used: ") + error.what() +
              ". Use `device=cpu` or auto.");
}

void SharedGpu::give_up(const std::string& fault) {
  const std::scoped_lock lock(mutex_);
  if (fault_.empty()) fault_ = "earlier, " + fault;
}

}  // namespace tracegap
