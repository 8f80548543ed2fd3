#pragma once

#include <bit>
#include <utility>
#include <vector>

#include "kernels/portability.hpp"

namespace tracegap::recorded {

/// Numbers hashes as they turn up. It is looked in for every step of a log, so it is one flat
/// array.
class KeyIndex {
 public:
  static constexpr u32 kAbsent = ~u32{0};

  KeyIndex() = default;
  explicit KeyIndex(std::size_t expected) : slots_(std::bit_ceil(4 * expected + 16)) {}

  void prefetch(u64 hash) const { __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]); }
  [[nodiscard]] u32 size() const { return size_; }
  [[nodiscard]] u32 find(u64 hash) const { return slots_[place_of(hash)].index; }

  /// A new hash gets the size before it.
  u32 intern(u64 hash) {
    Slot& slot = slots_[place_of(hash)];
    if (slot.index != kAbsent) return slot.index;
    slot = {hash, size_};
    if (++size_ > slots_.size() / 2) grow();
    return size_ - 1;
  }

 private:
  struct Slot {
    u64 hash = 0;
    u32 index = kAbsent;
  };

  [[nodiscard]] std::size_t place_of(u64 hash) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t place = hash & mask;
    while (slots_[place].index != kAbsent && slots_[place].hash != hash) place = (place + 1) & mask;
    return place;
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.index != kAbsent) slots_[place_of(slot.hash)] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  u32 size_ = 0;
};

}  // namespace tracegap::recorded
