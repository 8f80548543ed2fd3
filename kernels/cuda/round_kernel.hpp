// The GPU's kernel for episodes. One cooperative launch plays a whole round, for one comparison or
// for several.
#pragma once

#include <cooperative_groups.h>

#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "kernels/cuda/calls.hpp"
#include "kernels/cuda/last_steps.hpp"
#include "kernels/cuda/launch.hpp"

namespace tracegap::kernels {

/// The threads of all the blocks of one part.
struct Crew {
  u32 rank;
  u32 size;
};

/// For whole warps CUB works by shuffles, so its storage is empty and needs no barrier for reuse.
template <class Algorithm>
__device__ Algorithm for_own_warp() {
  __shared__ typename Algorithm::TempStorage storage;
  static_assert(sizeof storage < sizeof(u32));
  return Algorithm(storage);
}

__device__ inline void take_in(const Part& part, Crew crew) {
  if (crew.rank == 0) *part.draft = {};
  for (u32 i = crew.rank; i < part.changed_cells; i += crew.size) {
    part.targets[i / Sector::kCells][i % Sector::kCells] = part.changes[i];
  }
  for (const Part::Stretch& stretch : part.to_zero) {
    for (u32 i = crew.rank; i < stretch.cells; i += crew.size) stretch.first[i] = {};
  }
}

/// Adds the warp's new keys to the launch's. Lane 0 learns whether they left room for more.
__device__ inline bool declare_keys(const Part& part, WarpCounter& counter) {
  const u32 keys = for_own_warp<cub::WarpReduce<u32>>().Sum(counter.take_new_keys());
  return own_lane() != 0 || keys == 0 ||
         atomicAdd(&part.draft->novel_keys, keys) + keys <= part.novel_room;
}

/// Warps claim the episodes in order, so those that ran are the first, wherever they stop.
template <Kernel kKernel>
__device__ void run_episodes(const Part& part) {
  WarpCounter counter(part);
  for (bool has_room = true;; has_room = declare_keys(part, counter)) {
    u32 first = part.episodes;
    if (own_lane() == 0 && has_room) first = atomicAdd(&part.draft->episodes, kWarpLanes);
    first = __shfl_sync(kAllLanes, first, 0);
    if (first >= part.episodes) return;
    const u32 i = first + own_lane();
    if constexpr (kKernel == Kernel::kPaperEpisodes) {
      if (i < part.episodes) part.paper(part.job, part.first_episode + i, counter);
    } else {
      Walker walkers[kProcesses];
      if (i < part.episodes) walk_episode(part.job, part.first_episode + i, walkers);
      TRACEGAP_UNROLL
      for (u32 process = 0; process < kProcesses; ++process) {
        counter.count_last_step(walkers[process], process / 2);
      }
    }
  }
}

__device__ inline void run_singles(const Part& part, Crew crew) {
  WarpCounter counter(part);
  for (u32 system = 0; system < 2; ++system) {
    const Singles& singles = part.singles[system];
    for (u32 i = crew.rank; i - own_lane() < singles.count; i += crew.size) {
      Walker walker;
      if (i < singles.count) run_single(part.job, system, singles, i, walker);
      counter.count_last_step(walker, system);
    }
  }
  declare_keys(part, counter);
}

__device__ inline Record record_of(const SlotCounts& seen, u32 slot) {
  return {{seen.count[0], seen.count[1]}, 2ULL * slot};
}

__device__ inline Record record_of(const Record& seen, u32 /*place*/) {
  return seen;
}

/// Lists the counters that are not zero, and zeroes them for the next round. A warp's records lie
/// side by side, so that they cross the bus together.
template <class Counter>
__device__ void report(const Part& part, Crew crew, Counter* counters, u32 size) {
  for (u32 i = crew.rank; i - own_lane() < size; i += crew.size) {
    const Record record = i < size ? record_of(counters[i], i) : Record{};
    const bool is_due = (record.count[0] | record.count[1]) != 0;
    if (!__any_sync(kAllLanes, is_due)) continue;
    auto scan = for_own_warp<cub::WarpScan<u32>>();
    u32 place = 0;
    u32 due = 0;
    scan.ExclusiveSum(is_due ? 1 : 0, place, due);
    place += scan.Broadcast(own_lane() == 0 ? atomicAdd(&part.draft->records, due) : 0, 0);
    if (!is_due || place >= part.room) continue;
    part.records[place] = {{record.count[0], record.count[1], static_cast<u32>(record.key),
                            static_cast<u32>(record.key >> 32)}};
    counters[i] = {};
  }
}

/// So many blocks to a multiprocessor leave a thread the registers that it needs: 64, or 80.
template <Kernel kKernel>
inline constexpr u32 kResidentBlocks = kKernel == Kernel::kLoneEpisodes ? 4 : 3;

template <Kernel kKernel>
__global__ void __launch_bounds__(kRoundThreads, kResidentBlocks<kKernel>)
    play_round(const __grid_constant__ Launch launch) {
  u32 index = 0;
  if constexpr (kKernel != Kernel::kLoneEpisodes) {
    while (blockIdx.x >= launch.parts[index].first_block + launch.parts[index].blocks) ++index;
  }
  const Part& part = launch.parts[index];
  const auto crew = [&] {
    return Crew{(blockIdx.x - part.first_block) * kRoundThreads + threadIdx.x,
                part.blocks * kRoundThreads};
  };

  take_in(part, crew());
  cooperative_groups::this_grid().sync();

  if (part.episodes != 0) run_episodes<kKernel>(part);
  if (kKernel != Kernel::kPaperEpisodes && part.single_count() != 0) run_singles(part, crew());
  cooperative_groups::this_grid().sync();

  if (part.room != 0) {
    report(part, crew(), part.counts, part.job.tree.slots);
    report(part, crew(), part.novel, part.novel_size);
  }
  cooperative_groups::this_grid().sync();
  if (crew().rank == 0) *part.receipt = *part.draft;
}

}  // namespace tracegap::kernels
