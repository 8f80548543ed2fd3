// All that is asked of CUDA. runtime.cu defines it, or without the toolkit, no_cuda.cpp.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "kernels/cuda/launch.hpp"

namespace tracegap::kernels {

/// The GPU is missing, or has failed. The message is a clause.
struct GpuError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct GpuOutOfMemory : GpuError {
  GpuOutOfMemory() : GpuError("the GPU's memory ran out") {}
};

/// Pinned memory is the host's, and kernels reach it by the same addresses.
enum class Memory { kDevice, kPinned };

struct Grid {
  u32 blocks;
  u32 block_threads;
};

struct GpuFacts {
  int device;  ///< CUDA's number for it.
  std::string name;
  u32 multiprocessors;
  /// The most shared memory that a block may ask for.
  std::size_t shared_bytes;
  /// By kernel, the most blocks that all run at once.
  std::array<u32, kKernels> full_blocks;
};

/// One GPU. Any thread may call it. Failures throw `GpuError`.
class Runtime {
 public:
  Runtime() = default;
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  virtual ~Runtime() = default;

  [[nodiscard]] virtual const GpuFacts& facts() const = 0;
  /// Null if there is no room.
  virtual void* allocate(Memory memory, std::size_t bytes) = 0;
  virtual void release(Memory memory, void* data) noexcept = 0;
  /// Launches the kernel, and waits for it.
  virtual void run(Kernel kernel, u32 blocks, const Launch& launch) = 0;
};

/// Slow the first time, since it starts the driver and the GPU. `index` counts from 0.
std::unique_ptr<Runtime> open_runtime(unsigned index);

/// This starts the driver too.
unsigned count_gpus();

/// Why there is no GPU, where that can be told without starting one.
std::optional<std::string> evident_lack_of_gpu();

}  // namespace tracegap::kernels
