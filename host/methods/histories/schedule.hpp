// How long rounds are, and how large the tree may grow, as a run goes on.
#pragma once

#include "kernels/portability.hpp"

namespace tracegap::histories {

/// What is known of a difference.
enum class Knowledge { kNone, kSuspected, kCertain };

/// A round costs the host the edges that it touches, however many episodes it has. So where
/// episodes are cheap, a run is quickest with few rounds and a small tree.
class Schedule {
 public:
  /// Small, so that a gross difference is found at once.
  static constexpr u64 kFirstRound = 64;

  /// `budget` is the episodes for learning. A `thorough` schedule spares episodes, not the host.
  Schedule(u64 budget, u32 horizon, bool thorough);

  [[nodiscard]] u64 round_after(u64 spent, Knowledge knowledge) const;
  [[nodiscard]] u64 rollouts_after(u64 spent, u64 round) const;
  /// Whether a verdict may be so near that every episode counts, and the tree should grow at once.
  [[nodiscard]] bool is_opening(u64 spent, Knowledge knowledge) const;

  /// The size of tree that the host has time for, up to the episode `until`.
  [[nodiscard]] u64 affordable_bytes(u64 until, Knowledge knowledge) const;
  /// How many times dearer than a small node the tree's are, as far as that matters.
  [[nodiscard]] double node_price(u64 bytes_per_node) const;
  /// The part of `limit` that the tree may take by then. A tree that filled its memory early would
  /// have no room for the histories that the final policy reaches.
  [[nodiscard]] u64 paced_bytes(u64 until, u64 limit) const;

 private:
  [[nodiscard]] u64 short_round_after(u64 spent) const;
  [[nodiscard]] double progress(u64 until) const;

  u64 budget_;
  bool thorough_;
  bool keeps_rounds_short_;
};

}  // namespace tracegap::histories
