// Starting a GPU ahead of its use.
#pragma once

#include <future>

namespace tracegap {

/// Starts the GPU on another thread, so that a comparison need not wait for that. Destroying the
/// future waits for the thread, since a process must not exit while CUDA starts. A GPU that is
/// missing or fails is reported by the comparison that asks for it.
[[nodiscard]] std::future<void> start_gpu(unsigned index = 0);

}  // namespace tracegap
