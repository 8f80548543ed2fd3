#pragma once

#include <vector>

#include "kernels/counts.hpp"

namespace tracegap::kernels {

/// Puts a list in the order of `Counts::novel`, and adds up its repeats.
void sort_novel(std::vector<NovelCount>& list);

/// One thread's counts of observations that have no slot. Its size follows the number of
/// distinct keys, not of counts.
class NovelLog {
 public:
  void add(u64 key) {
    keys_.push_back(key);
    if (keys_.size() >= kLeastBatch && keys_.size() >= folded_.size()) fold();
  }

  /// Sorts the keys added since the last call into the list.
  void fold();

  /// Moves all counts into the sorted list `list`.
  void drain_into(std::vector<NovelCount>& list);

 private:
  static constexpr std::size_t kLeastBatch = std::size_t{1} << 16;

  std::vector<u64> keys_;
  std::vector<NovelCount> folded_;
};

}  // namespace tracegap::kernels
