#pragma once

#include <limits>
#include <memory>

#include "kernels/backend.hpp"
#include "kernels/cuda/gpu.hpp"
#include "kernels/episode_kind.hpp"

namespace tracegap::kernels {

/// Upper limits, which the GPU's own may lower. The counts are the same for every shape.
struct LaunchShape {
  u32 block_threads = std::numeric_limits<u32>::max();
  u32 blocks = std::numeric_limits<u32>::max();
  /// Enough to hide the cost of launching on a large GPU. The table of novel
  /// observations takes 128 bytes for each.
  u32 episodes = 1U << 20;
  /// Of pinned memory, each way. It takes ten times as long to cross as a launch costs. What does
  /// not fit takes further launches.
  std::size_t transfer_bytes = std::size_t{8} << 20;
  u32 cache_bits = std::numeric_limits<u32>::max();
};

/// Plays every round on `gpu`, which must outlive it. Most rounds take one launch. It and its calls
/// throw `GpuError`, after which it is of no more use. Memory is taken only here and in `freeze`,
/// so a round that has begun cannot run out of it.
std::unique_ptr<Backend> make_gpu_backend(const Systems& systems, const EpisodeKind& kind, Gpu& gpu,
                                          const LaunchShape& shape = {});

}  // namespace tracegap::kernels
