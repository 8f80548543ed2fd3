// The GPU's kernel. One cooperative launch plays a whole round, for one comparison or for several.
#pragma once

#include <cooperative_groups.h>

#include "kernels/cuda/calls.hpp"
#include "kernels/cuda/launch.hpp"
#include "kernels/episode.hpp"

namespace tracegap::kernels {

/// The threads of all the blocks of one part.
struct Crew {
  u32 rank;
  u32 size;
};

/// Counts the steps of one block's episodes.
class BlockRecorder {
 public:
  __device__ explicit BlockRecorder(const Part& part) : part_(part) {}

  __device__ void open() const {
    for (u32 line = threadIdx.x; line < lines(); line += blockDim.x) {
      cached(line, 0) = cached(line, 1) = 0;
      tag(line) = part_.cache_tags[line];
    }
  }

  __device__ void count(u32 slot, u32 system) const {
    const u32 line = slot & (lines() - 1);
    if (tag(line) == slot >> part_.cache_bits) {
      atomicAdd(&cached(line, system), 1U);
    } else {
      atomicAdd(&part_.counts[slot].count[system], 1U);
    }
  }

  __device__ void novel(u64 key) const {
    constexpr u64 kGoldenRatio = 0x9e3779b97f4a7c15;
    const unsigned long long wanted = key | 1;
    u32 place = column_for(static_cast<u32>(wanted * kGoldenRatio >> 32), part_.novel_size);
    for (;; place = place + 1 == part_.novel_size ? 0 : place + 1) {
      const unsigned long long found = atomicCAS(&part_.novel[place].key, 0ULL, wanted);
      if (found == 0) atomicAdd(&part_.draft->novel_keys, 1U);
      if (found == 0 || found == wanted) break;
    }
    atomicAdd(&part_.novel[place].count[key % 2], 1U);
  }

  __device__ void flush() const {
    for (u32 i = threadIdx.x; i < 2 * lines(); i += blockDim.x) {
      const u32 line = i / 2;
      const u32 amount = cached(line, i % 2);
      const u32 slot = u32{tag(line)} << part_.cache_bits | line;
      if (amount != 0) atomicAdd(&part_.counts[slot].count[i % 2], amount);
    }
  }

 private:
  [[nodiscard]] __device__ u32 lines() const { return 1U << part_.cache_bits; }
  /// The systems lie apart, so that a warp, which counts one at a time, has all the banks.
  [[nodiscard]] __device__ u32& cached(u32 line, u32 system) const {
    return dynamic_shared<u32>()[system * lines() + line];
  }
  [[nodiscard]] __device__ CacheTag& tag(u32 line) const {
    return reinterpret_cast<CacheTag*>(&cached(0, 2))[line];
  }

  const Part& part_;
};

__device__ inline void take_in(const Part& part, Crew crew) {
  if (crew.rank == 0) *part.draft = {};
  for (u32 i = crew.rank; i < part.changed_cells; i += crew.size) {
    part.targets[i / Sector::kCells][i % Sector::kCells] = part.changes[i];
  }
  for (const Part::Stretch& stretch : part.to_zero) {
    for (u32 i = crew.rank; i < stretch.cells; i += crew.size) stretch.first[i] = {};
  }
}

template <Kernel kKernel>
__device__ void sample(const Part& part, Crew crew, BlockRecorder& recorder) {
  if constexpr (kKernel == Kernel::kPaperEpisodes) {
    for (u32 i = crew.rank; i < part.episodes; i += crew.size) {
      part.paper(part.job, part.first_episode + i, recorder);
    }
  } else {
    for (u32 i = crew.rank; i < part.episodes; i += crew.size) {
      run_episode(part.job, part.first_episode + i, recorder);
    }
    for (u32 system = 0; system < 2; ++system) {
      for (u32 i = crew.rank; i < part.singles[system].count; i += crew.size) {
        run_single(part.job, system, part.singles[system], i, recorder);
      }
    }
  }
}

/// What it reports it also zeroes, ready for the next round.
__device__ inline void report(const Part& part, Crew crew) {
  const auto list = [&](const Record& record) {
    const u32 place = atomicAdd(&part.draft->records, 1U);
    if (place >= part.room) return false;
    // As a cell it crosses the bus in one piece.
    part.records[place] = {{record.count[0], record.count[1], static_cast<u32>(record.key),
                            static_cast<u32>(record.key >> 32)}};
    return true;
  };
  for (u32 slot = crew.rank; slot < part.job.tree.slots; slot += crew.size) {
    const SlotCounts seen = part.counts[slot];
    if ((seen.count[0] | seen.count[1]) == 0) continue;
    if (list({{seen.count[0], seen.count[1]}, 2ULL * slot})) part.counts[slot] = {};
  }
  for (u32 place = crew.rank; place < part.novel_size; place += crew.size) {
    const Record seen = part.novel[place];
    if (seen.key != 0 && list(seen)) part.novel[place] = {};
  }
}

/// One large block to a multiprocessor shares the largest cache. The size leaves a thread the
/// registers that it needs: 80, or 128 for the paper's episode.
template <Kernel kKernel>
inline constexpr u32 kBlockThreads = kKernel == Kernel::kPaperEpisodes ? 512 : 768;

template <Kernel kKernel>
__global__ void __launch_bounds__(kBlockThreads<kKernel>, 1)
    play_round(const __grid_constant__ Launch launch) {
  u32 index = 0;
  while (blockIdx.x >= launch.parts[index].first_block + launch.parts[index].blocks) ++index;
  const Part& part = launch.parts[index];
  const Crew crew{(blockIdx.x - part.first_block) * blockDim.x + threadIdx.x,
                  part.blocks * blockDim.x};

  take_in(part, crew);
  cooperative_groups::this_grid().sync();

  if (part.episodes != 0 || part.single_count() != 0) {
    BlockRecorder recorder(part);
    recorder.open();
    __syncthreads();
    sample<kKernel>(part, crew, recorder);
    __syncthreads();
    recorder.flush();
  }
  cooperative_groups::this_grid().sync();

  if (part.room != 0) report(part, crew);
  cooperative_groups::this_grid().sync();
  if (crew.rank == 0) *part.receipt = *part.draft;
}

}  // namespace tracegap::kernels
