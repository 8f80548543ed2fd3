// The contract between the host and whatever runs episodes.
#pragma once

#include <array>

#include "kernels/counts.hpp"
#include "kernels/frozen_tree.hpp"
#include "kernels/single.hpp"
#include "kernels/views.hpp"

namespace tracegap::kernels {

/// The two systems and the seed. The tables must outlive a back end that is made from them.
struct Systems {
  std::array<SystemView, 2> views;
  u64 seed;

  [[nodiscard]] Job job(const TreeView& tree) const { return {{views[0], views[1]}, tree, seed}; }
};

/// Turns a frozen tree into counts. A round is one `freeze`, any number of `run`s, and a `collect`.
/// The counts depend only on the systems, the tree and which episodes ran: not on the back end, its
/// threads, or how the episodes were split between calls.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Takes a new table for a system whose states are the tree's nodes, and so grow with it. Call it
  /// before `freeze`.
  virtual void retable(u32 system, const SystemView& table) = 0;

  /// The tree must stay as it is until `collect`.
  virtual void freeze(const FrozenTree& tree) = 0;

  /// Runs episodes `first` to `first + count - 1`. A round has at most `kMaxRoundEpisodes`.
  virtual void run(u64 first, u64 count) = 0;

  /// Runs each system's singles, as part of the round. The lists are read only during the call.
  virtual void run_singles(const std::array<Singles, 2>& singles) = 0;

  /// The round's counts, valid until the next `freeze`. Call it once.
  virtual const Counts& collect() = 0;

  /// About how many steps of an episode fit a `run` that a person would not have to wait for.
  [[nodiscard]] virtual u64 steps_per_launch() const = 0;
};

}  // namespace tracegap::kernels
