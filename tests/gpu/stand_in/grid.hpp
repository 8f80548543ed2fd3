// Runs a kernel with a fiber for each thread. A thread goes on until a barrier stops it, and a
// block until the grid's does. No order is more uneven, so a missing barrier shows every time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/cuda/launch.hpp"
#include "tests/gpu/stand_in/machine.hpp"

namespace tracegap::stand_in {

inline constexpr std::size_t kSharedBytes = std::size_t{227} << 10;
extern const void* const shared_memory;

using KernelEntry = void (*)(kernels::Launch);

enum class Scope { kNone, kBlock, kGrid, kEnd };

struct Barrier {
  Scope scope;
  int line;

  bool operator==(const Barrier&) const = default;
};

void wait_at(Barrier barrier);
void let_others_run();

inline void count_atomic(const void* address) {
  const std::uintptr_t offset =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(shared_memory);
  ++(offset < kSharedBytes ? usage.shared_atomics : usage.global_atomics);
}

/// One grid at a time. Returns false if threads wait at different barriers, where a GPU may hang.
bool run_grid(KernelEntry kernel, const kernels::Launch& launch, unsigned blocks, unsigned threads);

}  // namespace tracegap::stand_in
