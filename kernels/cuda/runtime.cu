#include <unistd.h>

#include "kernels/cuda/calls.hpp"
#include "kernels/cuda/round_kernel.hpp"
#include "kernels/cuda/runtime.hpp"

namespace tracegap::kernels {
namespace {

/// 80 KiB. Shared memory is taken from the L1 cache, which the systems' tables need.
constexpr u32 kMostCacheBits = 13;

using KernelFunction = void (*)(Launch);
const std::array<KernelFunction, kKernels> kKernelFunctions{play_round<Kernel::kEpisodes>,
                                                            play_round<Kernel::kPaperEpisodes>};

unsigned count_or_throw() {
  int count = 0;
  check(cudaGetDeviceCount(&count), "looking for a GPU");
  return static_cast<unsigned>(count);
}

class CudaRuntime final : public Runtime {
 public:
  explicit CudaRuntime(int device) : device_(device) {
    const DeviceScope scope(device_);
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, device_), "asking about the GPU");
    facts_.device = device_;
    facts_.name = properties.name;
    facts_.shared_bytes = properties.sharedMemPerBlockOptin;
    facts_.multiprocessors = static_cast<u32>(properties.multiProcessorCount);
    facts_.cache_bits = kMostCacheBits;
    while (shared_bytes() > properties.sharedMemPerBlockOptin) --facts_.cache_bits;
    for (u32 kernel = 0; kernel < kKernels; ++kernel) {
      facts_.full_grids[kernel] = load(kKernelFunctions[kernel]);
    }
  }

  [[nodiscard]] const GpuFacts& facts() const override { return facts_; }

  void* allocate(Memory memory, std::size_t bytes) override {
    const DeviceScope scope(device_);
    void* data = nullptr;
    const cudaError_t status = memory == Memory::kDevice
                                   ? cudaMalloc(&data, bytes)
                                   : cudaHostAlloc(&data, bytes, cudaHostAllocMapped);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();  // Thrust would take it for an error of its own.
      return nullptr;
    }
    check(status, "taking memory");
    return data;
  }

  void release(Memory memory, void* data) noexcept override {
    try {
      const DeviceScope scope(device_);
      memory == Memory::kDevice ? cudaFree(data) : cudaFreeHost(data);
    } catch (const GpuError&) {  // NOLINT(bugprone-empty-catch): a kernel's fault, reported before.
    }
  }

  void run(Kernel kernel, Grid grid, const Launch& launch) override {
    const DeviceScope scope(device_);
    void* arguments[] = {const_cast<Launch*>(&launch)};
    check(cudaLaunchCooperativeKernel(kKernelFunctions[static_cast<u32>(kernel)], dim3(grid.blocks),
                                      dim3(grid.block_threads), arguments, shared_bytes(),
                                      cudaStreamPerThread),
          "launching a round");
    synchronise("running a round");
  }

 private:
  [[nodiscard]] std::size_t shared_bytes() const {
    return std::size_t{kCacheLineBytes} << facts_.cache_bits;
  }

  [[nodiscard]] Grid load(KernelFunction function) const {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, function), "loading the kernel");
    check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(shared_bytes())),
          "asking for shared memory");
    int resident = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
              &resident, function, attributes.maxThreadsPerBlock, shared_bytes()),
          "sizing the grid");
    if (resident == 0) throw GpuError("the kernel does not fit the GPU");
    return {facts_.multiprocessors * static_cast<u32>(resident),
            static_cast<u32>(attributes.maxThreadsPerBlock)};
  }

  int device_;
  GpuFacts facts_{};
};

}  // namespace

std::unique_ptr<Runtime> open_runtime(unsigned index) {
  if (index >= count_or_throw()) {
    throw GpuError("there is no GPU " + std::to_string(index) + ", counting from 0");
  }
  return std::make_unique<CudaRuntime>(static_cast<int>(index));
}

unsigned count_gpus() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? static_cast<unsigned>(count) : 0;
}

// Any call into CUDA may start the driver, which can take longer than a whole small comparison.
// Without the driver's device file (the second is WSL's), the call fails at once.
std::optional<std::string> evident_lack_of_gpu() {
  if (access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0) return std::nullopt;
  try {
    count_or_throw();
    return std::nullopt;
  } catch (const GpuError& error) {
    return error.what();
  }
}

}  // namespace tracegap::kernels
