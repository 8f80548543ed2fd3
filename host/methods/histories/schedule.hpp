// How long rounds are, and how the tree grows, as a run goes on.
#pragma once

#include "host/methods/histories/growth.hpp"
#include "host/methods/histories/learner.hpp"

namespace tracegap::histories {

/// A round costs the host the edges that it touches, however many episodes it has. So where
/// episodes are cheap, a run is quickest with few rounds and a small tree.
struct Schedule {
  /// Small, so that a gross difference is found at once.
  static constexpr u64 kFirstRound = 64;

  const Tree& tree;
  /// The episodes so far, and all that are for learning.
  u64 spent;
  u64 budget;
  /// Whether to spare episodes, and not the host.
  bool thorough;
  bool different;

  [[nodiscard]] u64 next_round() const;
  /// The episodes that share one tester: as many as still leave a round many different testers.
  [[nodiscard]] u64 cohort(u64 round) const;
  [[nodiscard]] GrowthRule growth_rule(const Learner& learner) const;
  /// The size of tree that the host has time for, up to the episode `until`.
  [[nodiscard]] u64 affordable_bytes(u64 until) const;
  /// The part of its memory that the tree may take by then. A tree that filled it early would have
  /// no room for the histories that the final policy reaches.
  [[nodiscard]] u64 paced_bytes(u64 until) const;
};

}  // namespace tracegap::histories
