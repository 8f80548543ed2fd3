// A stand-in for CUDA and a GPU. A program that is linked with it runs the real runtime.cu and its
// kernel on the host. It shows what they compute and ask for, and nothing about their speed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <set>

namespace tracegap::stand_in {

/// Tests change it only while no other thread is using it.
struct Machine {
  int gpus = 1;
  /// Each runs one block at a time.
  int multiprocessors = 4;
  int block_threads = 32;
  std::size_t shared_bytes = std::size_t{227} << 10;
  std::size_t memory_bytes = std::numeric_limits<std::size_t>::max();

  /// This call and all after it fail, as they do after a kernel's fault. They count from 1.
  std::uint64_t failing_call = std::numeric_limits<std::uint64_t>::max();
  /// Likewise, but there is only no memory to be had.
  std::uint64_t failing_allocation = std::numeric_limits<std::uint64_t>::max();
  /// The barrier on this line of the kernel does nothing, as if it had been deleted.
  int deleted_barrier = 0;
  /// Otherwise new memory holds rubbish.
  bool zeroes_memory = false;
  /// Called by the thread that waits for a launch, before the kernel runs.
  std::function<void()> before_kernel{};
};

struct Usage {
  std::uint64_t calls = 0;
  std::uint64_t launches = 0;
  std::uint64_t parts = 0;
  /// Freeing memory is one too.
  std::uint64_t synchronisations = 0;
  std::uint64_t allocations = 0;
  std::uint64_t bytes_in = 0;
  std::uint64_t bytes_out = 0;
  std::uint64_t episodes = 0;
  std::uint64_t singles = 0;
  /// The most episodes that a launch gave each thread.
  std::uint64_t episodes_per_thread = 0;
  std::uint64_t shared_atomics = 0;
  std::uint64_t global_atomics = 0;
  /// The lines of the barriers that were reached.
  std::set<int> barriers{};
};

inline Machine machine;
inline Usage usage;

/// On the GPU and pinned.
std::size_t bytes_held();

}  // namespace tracegap::stand_in
