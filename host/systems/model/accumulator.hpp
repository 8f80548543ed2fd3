#pragma once

#include <algorithm>
#include <vector>

#include "host/systems/model/dynamics.hpp"

namespace tracegap {

/// Adds up a sparse vector in time that follows its entries, not its length.
template <class Entry>
class SparseSums {
 public:
  void add(u32 index, const decltype(Entry::weight)& weight) {
    if (index >= places_.size()) places_.resize(index + 1);
    u32& place = places_[index];
    if (place == 0) {
      entries_.push_back({index, {}});
      place = static_cast<u32>(entries_.size());
    }
    entries_[place - 1].weight += weight;
  }

  /// Moves the sums to `out`, in the order of their first additions.
  void drain(std::vector<Entry>& out) {
    for (const Entry& entry : entries_) places_[entry.index] = 0;
    out.swap(entries_);
    entries_.clear();
  }

  /// The same by index, and without zeros.
  void drain_sorted(std::vector<Weighted>& out) {
    drain(out);
    std::erase_if(out, [](const Weighted& entry) { return entry.weight == 0; });
    if (!std::ranges::is_sorted(out, {}, &Weighted::index)) {
      std::ranges::sort(out, {}, &Weighted::index);
    }
  }

 private:
  std::vector<u32> places_;  ///< One more than the position in `entries_`, or 0.
  std::vector<Entry> entries_;
};
using Accumulator = SparseSums<Weighted>;

/// Calls `visit(index, a, b)` in order for each index that either sorted vector has.
template <class Visit>
void for_each_of_either(std::span<const Weighted> first, std::span<const Weighted> second,
                        Visit visit) {
  auto a = first.begin();
  auto b = second.begin();
  while (a != first.end() || b != second.end()) {
    const u32 index =
        std::min(a != first.end() ? a->index : ~0U, b != second.end() ? b->index : ~0U);
    const double in_first = a != first.end() && a->index == index ? (a++)->weight : 0;
    const double in_second = b != second.end() && b->index == index ? (b++)->weight : 0;
    visit(index, in_first, in_second);
  }
}

}  // namespace tracegap
