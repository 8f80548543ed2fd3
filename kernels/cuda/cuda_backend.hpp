#pragma once

#include <memory>
#include <string>

#include "kernels/backend.hpp"
#include "kernels/episode_kind.hpp"

namespace tracegap::kernels {

struct GpuProbe {
  bool usable;
  std::string description;  ///< The GPU's name, or why there is none.
};

unsigned count_gpus();

/// Makes the GPU the calling thread's own, for the back ends that it then makes and uses. Each
/// thread has its own stream, so the comparisons of several threads overlap on one GPU.
GpuProbe probe_gpu(unsigned index = 0);

/// The counts are the same for every shape.
struct LaunchShape {
  u32 block_threads = 512;  ///< At most 512.
  u32 blocks = 0;           ///< 0 fills the GPU once.
  u64 episodes = u64{1} << 22;
};

/// The back end, and each of its calls, throws if a CUDA call fails.
std::unique_ptr<Backend> make_cuda_backend(const Systems& systems, const EpisodeKind& kind,
                                           const LaunchShape& shape = {});

}  // namespace tracegap::kernels
