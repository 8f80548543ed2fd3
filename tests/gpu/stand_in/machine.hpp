// A stand-in for CUDA and a GPU. A program that is linked with it runs the real .cu files and their
// kernels on the host. It shows what they compute and ask for, and nothing about their speed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <set>
#include <string_view>

namespace tracegap::stand_in {

/// A line of source, in a file that is named without its folder.
struct Site {
  std::string_view file;
  int line = 0;

  auto operator<=>(const Site&) const = default;
};

/// Tests change it only while no other thread is using it.
struct Machine {
  int gpus = 1;
  /// The CUDA that the driver is for, or 0 for no driver.
  int driver_version = 13000;
  /// Each runs one block at a time.
  int multiprocessors = 4;
  /// The most that a kernel is said to allow. A launch may still have 1024.
  int block_threads = 32;
  std::size_t shared_bytes = std::size_t{227} << 10;
  std::size_t memory_bytes = std::numeric_limits<std::size_t>::max();

  /// This call and all after it fail, as they do after a kernel's fault. They count from 1.
  std::uint64_t failing_call = std::numeric_limits<std::uint64_t>::max();
  /// Likewise, but there is only no memory to be had.
  std::uint64_t failing_allocation = std::numeric_limits<std::uint64_t>::max();
  /// The barrier here does nothing, as if it had been deleted.
  Site deleted_barrier{};
  /// Blocks, warps and lanes take their turns from the last to the first. A barrier that only makes
  /// the others wait for thread 0 is not missed otherwise.
  bool runs_backwards = false;
  /// Otherwise new memory holds rubbish, and so does a new block's shared memory.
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
  /// The barriers that were reached, of warps, blocks and grids.
  std::set<Site> barriers{};
};

inline Machine machine;
inline Usage usage;

/// On the GPU and pinned.
std::size_t bytes_held();

}  // namespace tracegap::stand_in
