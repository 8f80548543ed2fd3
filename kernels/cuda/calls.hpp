// How every .cu file calls CUDA. All work goes to the calling thread's own stream.
#pragma once

#include <cuda_runtime.h>

#include <type_traits>

#include "kernels/cuda/runtime.hpp"

// NOLINTNEXTLINE(readability-redundant-declaration): only the tests declare it too.
extern __shared__ tracegap::kernels::Cell tracegap_shared_cells[];

namespace tracegap::kernels {

inline constexpr u32 kWarpLanes = 32;
inline constexpr u32 kAllLanes = ~0U;

/// Throws `GpuError` on a failure. `doing` completes "CUDA failed while".
void check(cudaError_t status, const char* doing);

/// Makes a GPU the thread's current one, and at its end restores what the caller had.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  void* callers_context_ = nullptr;
};

/// Queues a kernel. Its blocks get `shared_bytes` of `dynamic_shared` memory.
template <class... Parameters>
void launch(void (*kernel)(Parameters...), Grid grid, std::size_t shared_bytes,
            std::type_identity_t<Parameters>... arguments) {
  void* addresses[] = {static_cast<void*>(&arguments)...};
  check(cudaLaunchKernel(kernel, dim3(grid.blocks), dim3(grid.block_threads), addresses,
                         shared_bytes, cudaStreamPerThread),
        "launching a kernel");
}

/// Waits for all that this thread has queued.
inline void synchronise(const char* doing) {
  check(cudaStreamSynchronize(cudaStreamPerThread), doing);
}

__device__ inline u32 own_lane() {
  return threadIdx.x % kWarpLanes;
}

/// The shared memory that the launch asked for, aligned to 16 bytes.
template <class T>
__device__ T* dynamic_shared() {
  return reinterpret_cast<T*>(tracegap_shared_cells);
}

}  // namespace tracegap::kernels
