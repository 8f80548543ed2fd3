#include <unistd.h>

#include "kernels/cuda/calls.hpp"
#include "kernels/cuda/round_kernel.hpp"
#include "kernels/cuda/runtime.hpp"

namespace tracegap::kernels {
namespace {

using KernelFunction = void (*)(Launch);
const std::array<KernelFunction, kKernels> kKernelFunctions{play_round<Kernel::kEpisodes>,
                                                            play_round<Kernel::kPaperEpisodes>,
                                                            play_round<Kernel::kLoneEpisodes>};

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
    for (u32 kernel = 0; kernel < kKernels; ++kernel) {
      facts_.full_blocks[kernel] = full_blocks(kKernelFunctions[kernel]);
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

  void run(Kernel kernel, u32 blocks, const Launch& launch) override {
    const DeviceScope scope(device_);
    void* arguments[] = {const_cast<Launch*>(&launch)};
    check(cudaLaunchCooperativeKernel(kKernelFunctions[static_cast<u32>(kernel)], dim3(blocks),
                                      dim3(kRoundThreads), arguments, 0, cudaStreamPerThread),
          "launching a round");
    synchronise("running a round");
  }

 private:
  [[nodiscard]] u32 full_blocks(KernelFunction function) const {
    int resident = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, function, kRoundThreads, 0),
          "loading the kernel");
    if (resident == 0) throw GpuError("the kernel does not fit the GPU");
    return facts_.multiprocessors * static_cast<u32>(resident);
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
