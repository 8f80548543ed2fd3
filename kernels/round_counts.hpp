// A process goes on until the tree ends, so its last step fixes its whole path. Back ends count
// that step alone, and this works out the others.
#pragma once

#include <span>
#include <vector>

#include "kernels/counts.hpp"
#include "kernels/episode_kind.hpp"
#include "kernels/frozen_tree.hpp"
#include "kernels/single.hpp"

namespace tracegap::kernels {

/// A round costs it in proportion to the slots that were reached, however large the tree is.
class RoundCounts {
 public:
  /// The paper's episode counts more than its path, so there every step must be told.
  explicit RoundCounts(const EpisodeKind& kind)
      : sums_paths_(std::holds_alternative<ConditionedEpisode>(kind)) {}

  void begin(const FrozenTree& tree);

  /// All zero at first. What is added here must also be told to `note`.
  [[nodiscard]] CountPair* slots() { return counts_.slots.data(); }
  [[nodiscard]] std::vector<NovelCount>& novel() { return counts_.novel; }

  void note(Place place, CountPair added) {
    reached_slots_.push_back(place.slot);
    leave_by(place.edge, added);
  }

  void add(Place place, CountPair amount) {
    add_to(counts_.slots[place.slot], amount);
    note(place, amount);
  }

  /// Singles begin in the middle of the tree, and their paths go no further up.
  void note_starts(const std::array<Singles, 2>& singles);

  /// Valid until the next `begin`.
  const Counts& finish();

 private:
  static constexpr u32 kWordBits = 64;

  static void add_to(CountPair& sum, CountPair more) { sum = {sum[0] + more[0], sum[1] + more[1]}; }

  void leave_by(u32 edge, CountPair amount) {
    reached_edges_[edge / kWordBits] |= u64{1} << edge % kWordBits;
    if (sums_paths_) add_to(arrivals_[edge / tree_.actions], amount);
  }

  bool sums_paths_;
  FrozenTree tree_{};
  Counts counts_;
  std::vector<u32> reached_slots_;
  std::vector<u64> reached_edges_;  ///< A bit for each.
  /// By node, the processes that left it less those that began there. It may wrap on the way.
  PagedArray<CountPair> arrivals_;
};

}  // namespace tracegap::kernels
