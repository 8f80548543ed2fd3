// What the host and the GPU's kernel say to each other.
#pragma once

#include <cstdint>

#include "kernels/paper_episode.hpp"
#include "kernels/single.hpp"
#include "kernels/views.hpp"

namespace tracegap::kernels {

/// What one thread moves with one instruction.
struct alignas(16) Cell {
  u32 words[4];
};

/// The unit in which changes reach the GPU: one sector of its memory.
struct Sector {
  static constexpr u32 kCells = 2;
  Cell cells[kCells];
};

/// Each system's count of one thing. An even key is twice a slot. An odd key is a `novel_key` with
/// its system's bit set.
struct alignas(16) Record {
  u32 count[2];
  unsigned long long key;  ///< CUDA's atomics know no other type of 64 bits.
};

struct alignas(8) SlotCounts {
  u32 count[2];
};

inline constexpr u32 kRoundThreads = 256;

struct Receipt {
  u32 episodes;    ///< Those that were claimed. It may pass the number that there were.
  u32 novel_keys;  ///< Those that this launch entered in the table.
  u32 records;     ///< All that were due. Those that found no room stay for another launch.
};

/// One comparison's share of a launch. Its blocks take in changes, run episodes, and report counts.
/// Pointers are to the GPU's memory, or where it says so, to pinned memory of the host.
struct Part {
  u32 first_block;
  u32 blocks;

  const Cell* changes;   ///< Pinned. Whole sectors.
  Cell* const* targets;  ///< Pinned. Where each sector goes.
  u32 changed_cells;
  struct Stretch {
    Cell* first;
    u32 cells;
  } to_zero[2];

  Job job;
  PaperEpisode paper;  ///< For that kernel alone.
  u64 first_episode;
  u32 episodes;
  Singles singles[2];  ///< Pinned. Not for the paper's kernel.
  SlotCounts* counts;
  Record* novel;  ///< A hash table, with key 0 where it is free. It must never fill up.
  u32 novel_size;
  /// A warp that takes the launch's new keys past this claims no more episodes.
  u32 novel_room;

  u32 room;       ///< For records. With none, the counts stay on the GPU.
  Cell* records;  ///< Pinned.
  Receipt* draft;
  Receipt* receipt;  ///< Pinned.

  [[nodiscard]] TRACEGAP_HOST_DEVICE u32 single_count() const {
    return singles[0].count + singles[1].count;
  }
};

/// A kernel's arguments must fit in 4 KiB.
struct Launch {
  static constexpr u32 kMostParts = 12;
  Part parts[kMostParts];
};
static_assert(sizeof(Launch) <= 4096);

/// The last is the first, for a launch of one part. Its arguments then lie at fixed addresses,
/// which takes most loads of constants out of each step.
enum class Kernel { kEpisodes, kPaperEpisodes, kLoneEpisodes };
inline constexpr u32 kKernels = 3;

}  // namespace tracegap::kernels
