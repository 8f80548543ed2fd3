#include "tests/gpu/stand_in/grid.hpp"

#include <cuda_runtime.h>

#include <algorithm>
#include <bit>
#include <boost/context/detail/fcontext.hpp>
#include <memory>
#include <span>
#include <vector>

#include "tests/gpu/stand_in/machine.hpp"

thread_local tracegap::kernels::Cell tracegap_shared_cells[(std::size_t{227} << 10) / 16];

namespace tracegap::stand_in {
namespace {

// Boost's own fibers throw to end early, which the sanitizers cannot follow on these stacks.
namespace context = boost::context::detail;

/// The kernel's argument is 4 KiB, and sanitizers widen its frames.
constexpr std::size_t kStackBytes = std::size_t{64} << 10;

enum class State { kRunning, kAtWarp, kAtBlock, kAtGrid, kEnded };

struct Stop {
  State state = State::kRunning;
  const char* file = nullptr;
  unsigned line = 0;
  unsigned mask = 0;
  bool is_barrier = false;

  bool operator==(const Stop&) const = default;
};

void run_threads(context::transfer_t from);

/// It runs a thread of one kernel after another.
struct Fiber {
  std::unique_ptr<char[]> stack = std::make_unique_for_overwrite<char[]>(kStackBytes);
  context::fcontext_t place =
      context::make_fcontext(stack.get() + kStackBytes, kStackBytes, run_threads);
  Stop at;
  Offer offer{};
  unsigned met = 0;
};

std::vector<Fiber> fibers;
context::fcontext_t scheduler;
Fiber* current;
const std::function<void()>* running_kernel;
/// Of the running warp. Each lane reads them before any further meeting is held.
std::array<Offer, kLanes> settled_offers;

void stop(const Stop& at) {
  current->at = at;
  scheduler = context::jump_fcontext(scheduler, nullptr).fctx;
}

void run_threads(context::transfer_t from) {
  for (scheduler = from.fctx;; stop({State::kEnded})) (*running_kernel)();
}

Site site_of(std::string_view path, unsigned line) {
  return {path.substr(path.rfind('/') + 1), static_cast<int>(line)};
}

void pass(const Stop& at) {
  if (at.is_barrier) usage.barriers.insert(site_of(at.file, at.line));
}

template <class Visit>
void take_turns(std::size_t count, Visit visit) {
  for (unsigned i = 0; i < count; ++i) {
    visit(machine.runs_backwards ? static_cast<unsigned>(count) - 1 - i : i);
  }
}

/// Lets go the lanes whose whole company has come.
void hold_meetings(std::span<Fiber> warp) {
  unsigned alive = 0;
  for (unsigned lane = 0; lane < warp.size(); ++lane) {
    if (warp[lane].at.state != State::kEnded) alive |= 1U << lane;
  }
  for (unsigned unseen = alive; unseen != 0;) {
    const Stop at = warp[std::countr_zero(unseen)].at;
    unsigned company = 0;
    for (unsigned rest = unseen; rest != 0; rest &= rest - 1) {
      if (warp[std::countr_zero(rest)].at == at) company |= 1U << std::countr_zero(rest);
    }
    unseen &= ~company;
    if (at.state != State::kAtWarp || (at.mask != 0 && company != (at.mask & alive))) continue;
    pass(at);
    for (unsigned rest = company; rest != 0; rest &= rest - 1) {
      Fiber& fiber = warp[std::countr_zero(rest)];
      settled_offers[std::countr_zero(rest)] = fiber.offer;
      fiber.met = company;
      fiber.at = {};
    }
  }
}

void run_warp(std::span<Fiber> warp, unsigned first_thread) {
  for (bool moved = true; moved; hold_meetings(warp)) {
    moved = false;
    take_turns(warp.size(), [&](unsigned lane) {
      current = &warp[lane];
      if (current->at.state != State::kRunning) return;
      moved = true;
      threadIdx.x = first_thread + lane;
      current->place = context::jump_fcontext(current->place, nullptr).fctx;
    });
  }
}

bool all_at(std::span<const Fiber> threads, State state) {
  const Stop& first = threads.front().at;
  return first.state == state &&
         std::ranges::all_of(threads, [&](const Fiber& fiber) { return fiber.at == first; });
}

std::span<char> shared_variables() {
  // They are two objects, so the compiler must not reason about what lies between.
  char* volatile const first = &before_shared_variables;
  return {first, &after_shared_variables};
}

void run_block(std::span<Fiber> block, std::size_t shared_bytes) {
  const int filling = machine.zeroes_memory ? 0 : kRubbish;
  std::memset(shared_variables().data(), filling, shared_variables().size());
  std::memset(tracegap_shared_cells, filling, shared_bytes);
  for (;; pass(block.front().at)) {
    for (Fiber& fiber : block) fiber.at = {};
    take_turns((block.size() - 1) / kLanes + 1, [&](unsigned warp) {
      const auto rest = block.subspan(std::size_t{warp} * kLanes);
      run_warp(rest.first(std::min<std::size_t>(kLanes, rest.size())), warp * kLanes);
    });
    if (!all_at(block, State::kAtBlock)) return;
  }
}

bool run_together(const Shape& shape) {
  const std::span grid(fibers.data(), std::size_t{shape.blocks} * shape.threads);
  for (;; pass(grid.front().at)) {
    take_turns(shape.blocks, [&](unsigned block) {
      blockIdx.x = block;
      run_block(grid.subspan(std::size_t{block} * shape.threads, shape.threads),
                shape.shared_bytes);
    });
    if (!all_at(grid, State::kAtGrid)) return all_at(grid, State::kEnded);
  }
}

bool run_one_by_one(const Shape& shape) {
  const std::span threads(fibers.data(), shape.threads);
  bool ended = true;
  take_turns(shape.blocks, [&](unsigned block) {
    if (!ended) return;
    blockIdx.x = block;
    run_block(threads, shape.shared_bytes);
    ended = all_at(threads, State::kEnded);
  });
  return ended;
}

}  // namespace

void let_others_run() {
  stop({});
}

void wait_at(Scope scope, Where where, unsigned mask) {
  if (std::cmp_equal(where.line(), machine.deleted_barrier.line) &&
      site_of(where.file_name(), where.line()) == machine.deleted_barrier) {
    return;
  }
  const State state = scope == Scope::kWarp    ? State::kAtWarp
                      : scope == Scope::kBlock ? State::kAtBlock
                                               : State::kAtGrid;
  stop({state, where.file_name(), where.line(), mask, true});
}

void wait_for_block(Where where) {
  stop({State::kAtBlock, where.file_name(), where.line()});
}

Meeting meet_with(unsigned mask, const Offer& offer, Where where) {
  current->offer = offer;
  stop({State::kAtWarp, where.file_name(), where.line(), mask});
  return {settled_offers.data(), current->met};
}

void count_atomic(const void* address) {
  const auto lies_in = [&](const auto& items) {
    const auto bytes = std::as_bytes(std::span(items));
    return std::bit_cast<std::uintptr_t>(address) - std::bit_cast<std::uintptr_t>(bytes.data()) <
           bytes.size();
  };
  const bool is_shared = lies_in(tracegap_shared_cells) || lies_in(shared_variables());
  ++(is_shared ? usage.shared_atomics : usage.global_atomics);
}

bool run_grid(const std::function<void()>& kernel, const Shape& shape) {
  const std::size_t at_once = std::size_t{shape.is_cooperative ? shape.blocks : 1} * shape.threads;
  fibers.resize(std::max(fibers.size(), at_once));
  running_kernel = &kernel;
  gridDim.x = shape.blocks;
  blockDim.x = shape.threads;
  const bool ended = shape.is_cooperative ? run_together(shape) : run_one_by_one(shape);
  if (!ended) fibers.clear();
  return ended;
}

}  // namespace tracegap::stand_in
