// What a round of episodes returns.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "kernels/paged_array.hpp"
#include "kernels/portability.hpp"

namespace tracegap::kernels {

/// The most episodes between two collections. Each adds at most 2 to a 32-bit count.
inline constexpr u64 kMaxRoundEpisodes = u64{1} << 30;

using CountPair = std::array<u32, 2>;

/// The counts of an observation that had no slot.
struct NovelCount {
  u32 edge;
  u32 observation;
  CountPair count;

  bool operator==(const NovelCount&) const = default;
};

struct Counts {
  PagedArray<CountPair> slots;
  std::vector<NovelCount> novel;  ///< Sorted by edge and observation, each pair once.
  /// The edges that have any count, each once, where their source knows them.
  std::optional<std::vector<u32>> edges;

  /// Zeroes the slots from `first_zeroed` on; the caller will overwrite those before it.
  void reset(std::size_t slot_count, std::size_t first_zeroed = 0);

  bool operator==(const Counts& other) const {
    return slots == other.slots && novel == other.novel;
  }
};

/// Adds an entry to a sorted list. It must not sort before the last.
void append_novel(std::vector<NovelCount>& list, const NovelCount& entry);

/// Adds `times` counts of a `novel_key` to a list. Keys must arrive in order.
void append_novel(std::vector<NovelCount>& list, u64 key, u32 times);

/// Adds the sorted list `more` to the sorted list `list`.
void merge_novel(std::vector<NovelCount>& list, std::span<const NovelCount> more);

}  // namespace tracegap::kernels
