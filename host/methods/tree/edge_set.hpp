#pragma once

#include <bit>
#include <vector>

#include "host/methods/tree/tree_shape.hpp"

namespace tracegap {

/// A bit for each edge: the quickest way to put many in order, each once.
class EdgeSet {
 public:
  void insert(EdgeId edge) {
    const std::size_t word = edge.value / kWordBits;
    if (word >= words_.size()) words_.resize(word + 1);
    words_[word] |= u64{1} << edge.value % kWordBits;
  }

  /// Empties the set into an ascending list, in which parents come before their children.
  std::vector<EdgeId> take() {
    std::vector<EdgeId> edges;
    for (u32 word = 0; word < words_.size(); ++word) {
      for (u64 bits = words_[word]; bits != 0; bits &= bits - 1)
        edges.emplace_back(word * kWordBits + std::countr_zero(bits));
    }
    words_.clear();
    return edges;
  }

 private:
  static constexpr u32 kWordBits = 64;

  std::vector<u64> words_;
};

}  // namespace tracegap
