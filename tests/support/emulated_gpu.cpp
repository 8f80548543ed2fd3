#include "tests/support/emulated_gpu.hpp"

#include "kernels/cuda/device_backend.hpp"

namespace tracegap::test {
namespace {

struct HostLauncher {
  kernels::EpisodeKind kind;
  kernels::LaunchShape shape;

  void operator()(const kernels::Launch& launch) const {
    std::visit([&](const auto& episode) { run(launch, episode); }, kind);
  }

  template <class Episode>
  void run(const kernels::Launch& launch, const Episode& episode) const {
    // Like shared memory, it starts with whatever the last block left.
    kernels::BusyCounters busy{};
    for (u32 block = 0; block < shape.blocks; ++block) {
      std::vector<kernels::BlockThread<Episode>> threads;
      threads.reserve(shape.block_threads);
      for (u32 thread = 0; thread < shape.block_threads; ++thread) {
        threads.emplace_back(launch, episode, busy, thread, shape.block_threads);
      }
      for (auto& thread : threads) thread.clear();
      for (auto& thread : threads) thread.run_first(block);
      for (auto& thread : threads) thread.run_rest(block, shape.blocks);
      for (auto& thread : threads) thread.flush();
    }
  }
};

}  // namespace

std::unique_ptr<kernels::Backend> make_emulated_gpu(const kernels::Systems& systems,
                                                    const kernels::EpisodeKind& kind,
                                                    const kernels::LaunchShape& shape) {
  return std::make_unique<kernels::DeviceBackend<HostLauncher>>(systems, HostLauncher{kind, shape},
                                                                shape.episodes);
}

}  // namespace tracegap::test
