#include "kernels/round_counts.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace tracegap::kernels {

void RoundCounts::begin(const FrozenTree& tree) {
  for (const u32 slot : reached_slots_) counts_.slots[slot] = {};
  reached_slots_.clear();
  tree_ = tree;
  counts_.reset(tree.slots, tree.slots);
  reached_edges_.resize(tree.edges / kWordBits + 1);
  if (sums_paths_) arrivals_.resize(tree.edges / tree.actions);
}

void RoundCounts::note_starts(const std::array<Singles, 2>& singles) {
  for (u32 system = 0; system < 2; ++system) {
    for (std::span left(singles[system].list, singles[system].count); !left.empty();) {
      const u32 node = left.front().node;
      const auto others =
          std::ranges::find_if(left, [&](const Single& single) { return single.node != node; });
      arrivals_[node / tree_.actions][system] -= static_cast<u32>(others - left.begin());
      left = {others, left.end()};
    }
  }
}

// Children are newer than their parents, so from the last edge down each node is whole in its turn.
const Counts& RoundCounts::finish() {
  for (const NovelCount& novel : counts_.novel) leave_by(novel.edge, novel.count);
  std::vector<u32>& edges = counts_.edges.emplace();
  for (auto word = static_cast<u32>(reached_edges_.size()); word-- > 0;) {
    for (u64& bits = reached_edges_[word]; bits != 0;) {
      const auto bit = static_cast<u32>(std::bit_width(bits) - 1);
      bits ^= u64{1} << bit;
      edges.push_back(word * kWordBits + bit);
      if (!sums_paths_) continue;
      const u32 node = edges.back() / tree_.actions;
      const CountPair arrived = std::exchange(arrivals_[node], {});
      if (node != 0 && (arrived[0] | arrived[1]) != 0) add(tree_.index->step_to(node), arrived);
    }
  }
  return counts_;
}

}  // namespace tracegap::kernels
