// What one thread block does. It also compiles for the host, where tests run a block's threads in
// turn.
#pragma once

#include "kernels/episode.hpp"
#include "kernels/portability.hpp"

namespace tracegap::kernels {

/// One launch: episodes `first` to `first + count - 1`.
struct Launch {
  Job job;
  u64 first;
  u32 count;
  u32* counts;  ///< Indexed by counter: twice the slot, plus the system.
  u64* novel;   ///< Has room for a key from every process.
  u32* novel_size;
};

TRACEGAP_HOST_DEVICE u32 fetch_add(u32* address, u32 amount) {
#ifdef __CUDA_ARCH__
  return atomicAdd(address, amount);
#else
  return (*address += amount) - amount;
#endif
}

/// Stores `value` if `address` holds 0, and returns what it holds afterwards.
TRACEGAP_HOST_DEVICE u32 claim(u32* address, u32 value) {
#ifdef __CUDA_ARCH__
  const u32 before = atomicCAS(address, 0, value);
  return before == 0 ? value : before;
#else
  return *address == 0 ? *address = value : *address;
#endif
}

/// A block's cache of busy counters, in shared memory. The first counter to ask for a line keeps
/// it. Busy counters come early, so they win, and thousands of threads never queue on one global
/// address. Counter 0 belongs to the empty row and is never counted, so it marks a free line.
struct BusyCounters {
  static constexpr u32 kLines = 4096;

  u32 owner[kLines];
  u32 count[kLines];
};

/// The four phases of a block. All its threads must finish one before any starts the next.
template <class Episode>
class BlockThread {
 public:
  TRACEGAP_HOST_DEVICE BlockThread(const Launch& launch, const Episode& episode, BusyCounters& busy,
                                   u32 thread, u32 threads)
      : launch_(launch), episode_(episode), busy_(busy), thread_(thread), threads_(threads) {}

  TRACEGAP_HOST_DEVICE void clear() {
    for (u32 line = thread_; line < BusyCounters::kLines; line += threads_) {
      busy_.owner[line] = busy_.count[line] = 0;
    }
  }

  /// Only a thread's first episode claims lines. After that the owners are constant, and a plain
  /// read replaces the compare-and-swap.
  TRACEGAP_HOST_DEVICE void run_first(u32 block) {
    claiming_ = true;
    const u32 i = block * threads_ + thread_;
    if (i < launch_.count) run(launch_.first + i);
  }

  TRACEGAP_HOST_DEVICE void run_rest(u32 block, u32 blocks) {
    claiming_ = false;
    for (u32 i = (blocks + block) * threads_ + thread_; i < launch_.count; i += blocks * threads_) {
      run(launch_.first + i);
    }
  }

  TRACEGAP_HOST_DEVICE void flush() {
    for (u32 line = thread_; line < BusyCounters::kLines; line += threads_) {
      if (busy_.count[line] != 0) fetch_add(launch_.counts + busy_.owner[line], busy_.count[line]);
    }
  }

  TRACEGAP_HOST_DEVICE void count(u32 slot, u32 system) {
    const u32 counter = 2 * slot + system;
    const u32 line = counter % BusyCounters::kLines;
    if ((claiming_ ? claim(busy_.owner + line, counter) : busy_.owner[line]) == counter) {
      fetch_add(busy_.count + line, 1);
    } else {
      fetch_add(launch_.counts + counter, 1);
    }
  }

  TRACEGAP_HOST_DEVICE void novel(u64 key) {
    launch_.novel[fetch_add(launch_.novel_size, 1)] = key;
  }

 private:
  TRACEGAP_HOST_DEVICE void run(u64 episode) { episode_(launch_.job, episode, *this); }

  const Launch& launch_;
  Episode episode_;
  BusyCounters& busy_;
  u32 thread_;
  u32 threads_;
  bool claiming_ = false;
};

}  // namespace tracegap::kernels
