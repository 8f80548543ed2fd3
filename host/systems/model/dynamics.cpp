#include "host/systems/model/dynamics.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace tracegap {

void consolidate(std::vector<Weighted>& entries) {
  consolidate(entries, [](const Weighted& entry) { return entry.index; }, &Weighted::weight);
}

u32 RowPool::intern(std::span<const Weighted> row) {
  constexpr u64 kOddMixer = 0x9e3779b97f4a7c15;
  u64 hash = 0;
  for (const auto& [index, weight] : row) {
    hash = (std::rotl(hash, 23) + index) * kOddMixer + std::bit_cast<u64>(weight);
  }
  const auto short_hash = static_cast<u32>((hash ^ hash >> 32) * kOddMixer >> 32);
  const auto bucket_for = [&](u32 key, auto matches) -> Bucket& {
    std::size_t place = key & (buckets_.size() - 1);
    while (buckets_[place].row_after != 0 && !matches(buckets_[place]))
      place = (place + 1) & (buckets_.size() - 1);
    return buckets_[place];
  };
  Bucket& bucket = bucket_for(short_hash, [&](const Bucket& other) {
    return other.hash == short_hash && std::ranges::equal(rows_[other.row_after - 1], row);
  });
  if (bucket.row_after != 0) return bucket.row_after - 1;
  rows_.add_row(row);
  bucket = {short_hash, static_cast<u32>(rows_.size())};
  if (2 * rows_.size() > buckets_.size()) {
    for (const Bucket& old : std::exchange(buckets_, std::vector<Bucket>(2 * buckets_.size()))) {
      if (old.row_after != 0) bucket_for(old.hash, [](const Bucket&) { return false; }) = old;
    }
  }
  return static_cast<u32>(rows_.size() - 1);
}

}  // namespace tracegap
