// The GPUs that this process has started. All its comparisons share them, from any thread.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "kernels/cuda/gpu.hpp"
#include "tracegap/compare.hpp"

namespace tracegap {

class SharedGpu {
 public:
  /// Starts nothing. `index` counts from 0.
  static SharedGpu& at(unsigned index);
  /// Lets go of all GPUs, and of all that is known about them. None may be in use.
  static void close_all();

  explicit SharedGpu(unsigned index) : index_(index) {}

  /// The first call is slow, and trusts the GPU only if a trial batch on it matches the CPU's
  /// counts. Throws `kernels::GpuError`.
  kernels::Gpu& start();
  /// The same, and the first call puts it through a trial search of beliefs too.
  kernels::Gpu& start_for_beliefs();
  /// Null until `start` has succeeded. It never waits.
  [[nodiscard]] kernels::Gpu* started() const { return started_; }
  /// After a fault CUDA is of no more use to a process, so `start` then throws.
  void give_up(const std::string& fault);

  /// The seconds that it would have saved, had it been started.
  std::atomic<double> forgone = 0;

 private:
  unsigned index_;
  std::mutex mutex_;
  std::unique_ptr<kernels::Gpu> gpu_;
  std::atomic<kernels::Gpu*> started_ = nullptr;
  std::string fault_;
  bool searches_rightly_ = false;
};

/// Why a run with these options is not to use a GPU, or nothing. One that insists has it started
/// here, and gets an `Error` if it is missing or fails its trial.
std::string obstacle_to_gpu(const CompareOptions& options);

/// For a caller who insisted on the GPU.
[[noreturn]] void refuse_gpu(const kernels::GpuError& error);

}  // namespace tracegap
