#include "host/model/dynamics.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace tracegap {

void consolidate(std::vector<Weighted>& entries) {
  std::ranges::stable_sort(entries, {}, &Weighted::index);
  std::size_t kept = 0;
  for (const Weighted& entry : entries) {
    if (kept > 0 && entries[kept - 1].index == entry.index) {
      entries[kept - 1].weight += entry.weight;
    } else {
      entries[kept++] = entry;
    }
  }
  entries.resize(kept);
}

u32 RowPool::intern(std::span<const Weighted> row) {
  constexpr u64 kOddMixer = 0x9e3779b97f4a7c15;
  u64 hash = 0;
  for (const auto& [index, weight] : row) {
    hash = (std::rotl(hash, 23) + index) * kOddMixer + std::bit_cast<u64>(weight);
  }
  for (auto [match, end] = by_hash_.equal_range(hash); match != end; ++match) {
    if (std::ranges::equal(rows_[match->second], row)) return match->second;
  }
  const auto id = static_cast<u32>(rows_.size());
  rows_.add_row(row);
  by_hash_.emplace(hash, id);
  return id;
}

}  // namespace tracegap
