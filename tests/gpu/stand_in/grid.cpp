#include "tests/gpu/stand_in/grid.hpp"

#include <cuda_runtime.h>
#include <ucontext.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace tracegap::stand_in {
namespace {

/// The kernel's argument is 4 KiB, and sanitizers widen its frames.
constexpr std::size_t kStackBytes = std::size_t{64} << 10;
constexpr Barrier kRunning{Scope::kNone, 0};

struct Fiber {
  ucontext_t context;
  Barrier at;
  std::unique_ptr<char[]> stack = std::make_unique_for_overwrite<char[]>(kStackBytes);
};

ucontext_t scheduler;
Fiber* current;
KernelEntry running_kernel;
const kernels::Launch* running_launch;

void run_thread() {
  running_kernel(*running_launch);
  current->at = {Scope::kEnd, 0};
}

void prepare(Fiber& fiber) {
  getcontext(&fiber.context);
  fiber.context.uc_stack = {.ss_sp = fiber.stack.get(), .ss_flags = 0, .ss_size = kStackBytes};
  fiber.context.uc_link = &scheduler;
  makecontext(&fiber.context, run_thread, 0);
}

void resume(Fiber& fiber) {
  current = &fiber;
  swapcontext(&scheduler, &fiber.context);
}

std::optional<Scope> common_barrier(std::span<const Fiber> fibers) {
  const Barrier first = fibers.front().at;
  if (std::ranges::any_of(fibers, [&](const Fiber& fiber) { return fiber.at != first; })) return {};
  return first.scope;
}

void run_to_next_barrier(std::span<Fiber> block) {
  for (Fiber& fiber : block) fiber.at = kRunning;
  while (std::ranges::count(block, kRunning, &Fiber::at) != 0) {
    for (threadIdx.x = 0; threadIdx.x < block.size(); ++threadIdx.x) {
      if (block[threadIdx.x].at == kRunning) resume(block[threadIdx.x]);
    }
  }
}

}  // namespace

void let_others_run() {
  swapcontext(&current->context, &scheduler);
}

void wait_at(Barrier barrier) {
  if (barrier.line == machine.deleted_barrier) return;
  if (threadIdx.x == 0) usage.barriers.insert(barrier.line);
  current->at = barrier;
  let_others_run();
}

bool run_grid(KernelEntry kernel, const kernels::Launch& launch, unsigned blocks,
              unsigned threads) {
  static std::vector<Fiber> fibers;
  fibers.resize(std::max(fibers.size(), std::size_t{blocks} * threads));
  const std::span grid(fibers.data(), std::size_t{blocks} * threads);
  for (Fiber& fiber : grid) prepare(fiber);
  running_kernel = kernel;
  running_launch = &launch;
  blockDim.x = threads;
  do {
    for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
      const std::span block = grid.subspan(std::size_t{blockIdx.x} * threads, threads);
      do {
        run_to_next_barrier(block);
      } while (common_barrier(block) == Scope::kBlock);
    }
  } while (common_barrier(grid) == Scope::kGrid);
  return common_barrier(grid) == Scope::kEnd;
}

}  // namespace tracegap::stand_in
