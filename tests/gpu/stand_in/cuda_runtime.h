// Takes the place of the toolkit's header, so that a C++ compiler can build runtime.cu as it is.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tests/gpu/stand_in/grid.hpp"

#define __global__
#define __device__
#define __shared__
#define __grid_constant__
#define __launch_bounds__(...)
#define __syncthreads() tracegap::stand_in::wait_at({tracegap::stand_in::Scope::kBlock, __LINE__})

struct dim3 {
  explicit dim3(unsigned size = 1) : x(size) {}
  unsigned x;
};
inline dim3 threadIdx;
inline dim3 blockIdx;
inline dim3 blockDim;

// Threads take turns, so these need no hardware to be atomic.
inline unsigned atomicAdd(unsigned* address, unsigned amount) {
  tracegap::stand_in::count_atomic(address);
  return (*address += amount) - amount;
}

inline unsigned long long atomicCAS(unsigned long long* address, unsigned long long expected,
                                    unsigned long long value) {
  tracegap::stand_in::count_atomic(address);
  const unsigned long long found = *address;
  if (found == expected) *address = value;
  // Others meet a key that has been claimed and not yet counted.
  if (found == expected) tracegap::stand_in::let_others_run();
  return found;
}

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorInsufficientDriver,
  cudaErrorNoDevice,
  cudaErrorIllegalAddress,
  cudaErrorLaunchFailure,
  cudaErrorCooperativeLaunchTooLarge
};
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };
enum cudaStream_t { cudaStreamPerThread };
inline constexpr unsigned cudaHostAllocMapped = 2;

struct cudaDeviceProp {
  const char* name;
  int multiProcessorCount;
  std::size_t sharedMemPerBlockOptin;
};

struct cudaFuncAttributes {
  int maxThreadsPerBlock;
};

using tracegap::stand_in::KernelEntry;

const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, KernelEntry kernel);
cudaError_t cudaFuncSetAttribute(KernelEntry kernel, cudaFuncAttribute attribute, int value);
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, KernelEntry kernel,
                                                          int threads, std::size_t shared_bytes);
cudaError_t cudaMalloc(void** data, std::size_t bytes);
cudaError_t cudaHostAlloc(void** data, std::size_t bytes, unsigned flags);
cudaError_t cudaFree(void* data);
cudaError_t cudaFreeHost(void* data);
cudaError_t cudaLaunchCooperativeKernel(KernelEntry kernel, dim3 blocks, dim3 threads,
                                        void** arguments, std::size_t shared_bytes,
                                        cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
