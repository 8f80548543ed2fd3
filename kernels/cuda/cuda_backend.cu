#include <cuda_runtime.h>

#include <algorithm>
#include <stdexcept>

#include "kernels/cuda/block.hpp"
#include "kernels/cuda/cuda_backend.hpp"
#include "kernels/cuda/device_backend.hpp"

namespace tracegap::kernels {
namespace {

constexpr u32 kMaxBlockThreads = 512;

/// The paper's episode needs too many registers for two blocks to share a multiprocessor.
template <class Episode>
constexpr int kBlocksPerProcessor = 2;
template <>
constexpr int kBlocksPerProcessor<PaperEpisode> = 1;

template <class Episode>
__global__ void __launch_bounds__(kMaxBlockThreads, kBlocksPerProcessor<Episode>)
    run_episodes(const __grid_constant__ Launch launch, const Episode episode) {
  __shared__ BusyCounters busy;
  BlockThread<Episode> thread(launch, episode, busy, threadIdx.x, blockDim.x);
  thread.clear();
  __syncthreads();
  thread.run_first(blockIdx.x);
  __syncthreads();
  thread.run_rest(blockIdx.x, gridDim.x);
  __syncthreads();
  thread.flush();
}

// Thrust checks its own calls, and throws likewise.
void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string("CUDA failed while ") + doing + ": " +
                           cudaGetErrorString(status));
}

int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "looking for a GPU");
  return device;
}

template <class Episode>
u32 resident_blocks(u32 block_threads) {
  int processors = 0;
  check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, current_device()),
        "counting multiprocessors");
  int each = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, run_episodes<Episode>,
                                                      static_cast<int>(block_threads), 0),
        "sizing the grid");
  return static_cast<u32>(processors * each);
}

/// Blocks stay resident and loop over episodes, so each flushes its busy counters once per launch.
template <class Episode>
struct CudaLauncher {
  Episode episode;
  u32 block_threads;
  u32 blocks;

  void operator()(const Launch& launch) const {
    const u32 needed = (launch.count + block_threads - 1) / block_threads;
    run_episodes<<<std::min(blocks, needed), block_threads, 0, cudaStreamPerThread>>>(launch,
                                                                                      episode);
    check(cudaGetLastError(), "launching episodes");
    check(cudaStreamSynchronize(cudaStreamPerThread), "running episodes");
  }
};

template <class Episode>
std::unique_ptr<Backend> make_for(const Systems& systems, const Episode& episode,
                                  const LaunchShape& shape) {
  const CudaLauncher<Episode> launcher{
      episode, shape.block_threads,
      shape.blocks != 0 ? shape.blocks : resident_blocks<Episode>(shape.block_threads)};
  return std::make_unique<DeviceBackend<CudaLauncher<Episode>>>(systems, launcher, shape.episodes);
}

}  // namespace

unsigned count_gpus() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? static_cast<unsigned>(count) : 0;
}

GpuProbe probe_gpu(unsigned index) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver)
    return {false, "no NVIDIA driver new enough was found"};
  if (status == cudaErrorNoDevice) return {false, "no NVIDIA GPU was found"};
  try {
    check(status, "looking for a GPU");
    if (index >= static_cast<unsigned>(count)) {
      return {false, "there is no GPU " + std::to_string(index) + ", counting from 0"};
    }
    check(cudaSetDevice(static_cast<int>(index)), "choosing the GPU");
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, current_device()), "asking for the GPU's name");
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, run_episodes<ConditionedEpisode>),
          "loading the kernel");
    return {true, properties.name};
  } catch (const std::runtime_error& error) {
    return {false, error.what()};
  }
}

std::unique_ptr<Backend> make_cuda_backend(const Systems& systems, const EpisodeKind& kind,
                                           const LaunchShape& shape) {
  return std::visit([&](const auto& episode) { return make_for(systems, episode, shape); }, kind);
}

}  // namespace tracegap::kernels
