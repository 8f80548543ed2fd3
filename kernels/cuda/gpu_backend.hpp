#pragma once

#include <limits>
#include <memory>

#include "kernels/backend.hpp"
#include "kernels/cuda/gpu.hpp"
#include "kernels/episode_kind.hpp"

namespace tracegap::kernels {

/// Upper limits, which the GPU's own may lower. The counts are the same for every shape.
struct LaunchShape {
  u32 blocks = std::numeric_limits<u32>::max();
  /// Some milliseconds of a large GPU, which hides the cost of launching.
  u32 episodes = 1U << 25;
  /// Of pinned memory, each way. It takes ten times as long to cross as a launch costs. What does
  /// not fit takes further launches.
  std::size_t transfer_bytes = std::size_t{8} << 20;
  /// The novel observations that the GPU holds, at 32 bytes each. A launch that finds more ends
  /// early.
  u32 novel_keys = 1U << 22;
};

/// Plays every round on `gpu`, which must outlive it. Most rounds take one launch. It and its calls
/// throw `GpuError`, after which it is of no more use. Memory is taken only here and in `freeze`,
/// so a round that has begun cannot run out of it.
std::unique_ptr<Backend> make_gpu_backend(const Systems& systems, const EpisodeKind& kind, Gpu& gpu,
                                          const LaunchShape& shape = {});

}  // namespace tracegap::kernels
