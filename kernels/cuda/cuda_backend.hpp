#pragma once

#include <memory>
#include <string>

#include "kernels/backend.hpp"

namespace tracegap::kernels {

struct GpuProbe {
  bool usable;
  std::string description;  ///< The GPU's name, or why there is none.
};

/// Looks at the calling thread's current CUDA device.
GpuProbe probe_gpu();

/// The counts are the same for every shape.
struct LaunchShape {
  u32 block_threads = 512;  ///< At most 512.
  u32 blocks = 0;           ///< 0 fills the GPU once.
  u64 episodes = u64{1} << 22;
};

/// The back end, and each of its calls, throws if a CUDA call fails.
std::unique_ptr<Backend> make_cuda_backend(const Systems& systems, const LaunchShape& shape = {});

}  // namespace tracegap::kernels
