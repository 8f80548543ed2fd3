// Takes the place of the toolkit's header, so that a C++ compiler can build a .cu file as it is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>
#include <vector>

#include "kernels/cuda/launch.hpp"
#include "tests/gpu/stand_in/device_functions.h"
#include "tests/gpu/stand_in/machine.hpp"

#define CUDART_VERSION 13000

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
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
enum cudaStream_t { cudaStreamPerThread };
inline constexpr unsigned cudaHostAllocMapped = 2;
inline constexpr unsigned cudaEnableDefault = 0;

struct cudaDeviceProp {
  const char* name;
  int multiProcessorCount;
  std::size_t sharedMemPerBlockOptin;
};

struct cudaFuncAttributes {
  int maxThreadsPerBlock;
  std::size_t sharedSizeBytes;
};

const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError();
cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** address, unsigned version,
                                             unsigned long long flags);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total);
cudaError_t cudaMalloc(void** data, std::size_t bytes);
cudaError_t cudaHostAlloc(void** data, std::size_t bytes, unsigned flags);
cudaError_t cudaFree(void* data);
cudaError_t cudaFreeHost(void* data);
cudaError_t cudaMemcpyAsync(void* target, const void* source, std::size_t bytes,
                            cudaMemcpyKind kind, cudaStream_t stream = cudaStreamPerThread);
cudaError_t cudaMemsetAsync(void* target, int value, std::size_t bytes,
                            cudaStream_t stream = cudaStreamPerThread);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);

namespace tracegap::stand_in {

/// A launch, with copies of its arguments.
struct KernelCall {
  const void* function;
  Shape shape;
  std::function<void()> body{};
  /// The arguments that are pointers, and that of a round of episodes. These are checked.
  std::vector<const void*> pointers{};
  std::shared_ptr<const kernels::Launch> round{};

  template <class T>
  void note(const T& argument) {
    if constexpr (std::is_pointer_v<T>) pointers.push_back(argument);
    if constexpr (std::is_same_v<T, kernels::Launch>) round = std::make_shared<T>(argument);
  }
};

cudaError_t enqueue(KernelCall kernel);
cudaError_t allow_shared(const void* kernel, std::size_t bytes);
cudaError_t describe_kernel(cudaFuncAttributes* attributes);
cudaError_t count_resident(int* blocks, int threads, std::size_t shared_bytes);

template <class... Parameters>
cudaError_t enqueue(void (*kernel)(Parameters...), const Shape& shape, void** addresses) {
  const auto arguments = [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::tuple{*static_cast<const Parameters*>(addresses[kIndex])...};
  }(std::index_sequence_for<Parameters...>());
  KernelCall call{reinterpret_cast<const void*>(kernel), shape,
                  [=] { std::apply(kernel, arguments); }};
  std::apply([&](const auto&... each) { (call.note(each), ...); }, arguments);
  return enqueue(std::move(call));
}

}  // namespace tracegap::stand_in

template <class Kernel>
cudaError_t cudaLaunchKernel(Kernel* kernel, dim3 blocks, dim3 threads, void** arguments,
                             std::size_t shared_bytes, cudaStream_t /*stream*/) {
  return tracegap::stand_in::enqueue(kernel, {blocks.x, threads.x, shared_bytes, false}, arguments);
}

template <class Kernel>
cudaError_t cudaLaunchCooperativeKernel(Kernel* kernel, dim3 blocks, dim3 threads, void** arguments,
                                        std::size_t shared_bytes, cudaStream_t /*stream*/) {
  return tracegap::stand_in::enqueue(kernel, {blocks.x, threads.x, shared_bytes, true}, arguments);
}

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, Kernel* /*kernel*/) {
  return tracegap::stand_in::describe_kernel(attributes);
}

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute /*attribute*/, int value) {
  return tracegap::stand_in::allow_shared(reinterpret_cast<const void*>(kernel),
                                          static_cast<std::size_t>(value));
}

template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel* /*kernel*/,
                                                          int threads, std::size_t shared_bytes) {
  return tracegap::stand_in::count_resident(blocks, threads, shared_bytes);
}
