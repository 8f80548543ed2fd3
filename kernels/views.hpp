// The flat tables that episodes read, and how to decode them.
#pragma once

#include "kernels/portability.hpp"
#include "kernels/random.hpp"

namespace tracegap::kernels {

/// One column of an integer alias table. A word below `threshold` takes the column's own outcome,
/// any other word its alias. An outcome is a 16-bit label and a 32-bit target.
struct alignas(16) Column {
  u32 threshold;
  u32 labels;  ///< The own label, with the alias's in the high half.
  u32 own_target;
  u32 alias_target;

  bool operator==(const Column&) const = default;
};

struct Drawn {
  u32 label;
  u32 target;
};

TRACEGAP_HOST_DEVICE u32 column_for(u32 word, u32 width) {
  return static_cast<u32>((u64{word} * width) >> 32);
}

/// Draws from the `width` columns that start at `columns[first]`.
TRACEGAP_HOST_DEVICE Drawn draw(const Column* columns, u32 first, u32 width, u32 word) {
  const Column column = columns[first + column_for(word, width)];
  const bool own = word < column.threshold;
  return {own ? column.labels & 0xffff : column.labels >> 16,
          own ? column.own_target : column.alias_target};
}

/// A span packs a run of columns into one word: 24 bits of offset, then its width as a 4-bit shift
/// and a 4-bit mantissa. A state is named by its span, which saves a look-up in every step.
inline constexpr u32 kSpanOffsetShift = 8;
inline constexpr u32 kSpanMantissaBits = 4;
inline constexpr u32 kSpanMantissaMask = 15;

TRACEGAP_HOST_DEVICE u32 span_offset(u32 span) {
  return span >> kSpanOffsetShift;
}
TRACEGAP_HOST_DEVICE u32 span_width(u32 span) {
  return (span & kSpanMantissaMask) << ((span >> kSpanMantissaBits) & kSpanMantissaMask);
}

/// One system. `columns` holds a plane of state spans for each action, then the rest. A plane's
/// outcomes are (observation, next state), or in a factored system name a span that yields those.
struct SystemView {
  const Column* columns;
  u32 size;
  u32 plane;     ///< Columns per action.
  u32 arrivals;  ///< Where the second draw's spans count from; 0 in a system that is not factored.
  u32 start;     ///< The first column of the start distribution, which runs to the end.
};

TRACEGAP_HOST_DEVICE u32 draw_start(const SystemView& system, u32 word) {
  return draw(system.columns, system.start, system.size - system.start, word).target;
}

/// Returns the observation as the label and the next state as the target.
TRACEGAP_HOST_DEVICE Drawn draw_step(const SystemView& system, u32 state, u32 action, u32 word) {
  const Drawn first =
      draw(system.columns, action * system.plane + span_offset(state), span_width(state), word);
  if (system.arrivals == 0) return first;
  return draw(system.columns, system.arrivals + span_offset(first.target), span_width(first.target),
              word * kLatticeMultiplier);
}

/// A cohort meets one deterministic tester, so its processes crowd on few nodes and stay in cache.
inline constexpr u32 kMaxCohort = 256;

/// The frozen tree. A node is named by its first edge, and `node + action` is an edge. Each edge
/// has a row of slots, one for each observation seen there so far.
struct TreeView {
  const Column* choices;  ///< A column per edge: the policy. Its outcomes are (action, row).
  const u32* links;       ///< A link per slot.
  u32 actions;
  u32 edges;
  u32 slots;
  u32 cohort;  ///< The episodes that share one tester's draws: a power of two up to `kMaxCohort`.
};

/// A row is its first slot and a number of bits. That many low bits of an observation pick its
/// slot, and the rest are checked against the slot's tag. Row 0 is the empty row, whose slot has no
/// tag.
inline constexpr u32 kRowSlotShift = 5;
inline constexpr u32 kRowBitsMask = 31;

TRACEGAP_HOST_DEVICE u32 row_first_slot(u32 row) {
  return row >> kRowSlotShift;
}
TRACEGAP_HOST_DEVICE u32 row_bits(u32 row) {
  return row & kRowBitsMask;
}
TRACEGAP_HOST_DEVICE u32 slot_for(u32 row, u32 observation) {
  return row_first_slot(row) + (observation & ((1U << row_bits(row)) - 1));
}
TRACEGAP_HOST_DEVICE u32 tag_for(u32 row, u32 observation) {
  return (observation >> row_bits(row)) + 1;
}

/// A link is a child node and an 8-bit tag. Child 0 means that the tree ends; tag 0 an unused slot.
inline constexpr u32 kLinkChildShift = 8;
inline constexpr u32 kLinkTagMask = 255;

TRACEGAP_HOST_DEVICE u32 link_child(u32 link) {
  return link >> kLinkChildShift;
}
TRACEGAP_HOST_DEVICE u32 link_tag(u32 link) {
  return link & kLinkTagMask;
}

/// Everything that an episode depends on but its number.
struct Job {
  SystemView systems[2];
  TreeView tree;
  u64 seed;
};

}  // namespace tracegap::kernels
