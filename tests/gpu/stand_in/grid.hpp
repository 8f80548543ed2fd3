// Runs a kernel with a fiber for each thread. A lane goes on until it must wait for others, a warp
// until the block's barrier, and a block until the grid's. No order is more uneven, so a missing
// barrier shows.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <functional>
#include <source_location>

namespace tracegap::stand_in {

using Where = std::source_location;

inline constexpr unsigned kLanes = 32;
inline constexpr unsigned char kRubbish = 0xa5;

/// A `__shared__` variable is a thread-local one, and the linker puts them all between these.
extern thread_local char before_shared_variables;
extern thread_local char after_shared_variables;

enum class Scope { kWarp, kBlock, kGrid };

/// A barrier of the kernel's own, which a test may delete. `mask` names a warp's lanes.
void wait_at(Scope scope, Where where, unsigned mask = ~0U);
/// The barrier within one of CUB's algorithms.
void wait_for_block(Where where);
void let_others_run();
void count_atomic(const void* address);

template <class T>
T rubbish() {
  T value;
  std::memset(static_cast<void*>(&value), kRubbish, sizeof value);
  return value;
}

using Offer = std::array<std::byte, 32>;

/// What the lanes of a warp operation brought to it. It lasts until the caller next waits.
struct Meeting {
  const Offer* offers;
  unsigned lanes;  ///< The mask, less the lanes that have ended.

  [[nodiscard]] bool has(unsigned lane) const { return lane < kLanes && (lanes >> lane & 1) != 0; }

  template <class T>
  [[nodiscard]] T value_of(unsigned lane) const {
    if (!has(lane)) return rubbish<T>();
    T value;
    std::memcpy(static_cast<void*>(&value), &offers[lane], sizeof value);
    return value;
  }
};

/// Waits until all the lanes of `mask` have come to the same place with the same mask. Mask 0 meets
/// whichever lanes are there.
Meeting meet_with(unsigned mask, const Offer& offer, Where where);

template <class T>
Meeting meet(unsigned mask, const T& value, Where where) {
  static_assert(sizeof value <= sizeof(Offer));
  Offer offer{};
  std::memcpy(&offer, &value, sizeof value);
  return meet_with(mask, offer, where);
}

struct Shape {
  unsigned blocks;
  unsigned threads;
  std::size_t shared_bytes;
  /// Only then may it use the grid's barrier, which shared memory does not outlast here.
  bool is_cooperative;
};

/// One grid at a time. Returns false if threads wait at different barriers, where a GPU may hang.
bool run_grid(const std::function<void()>& kernel, const Shape& shape);

}  // namespace tracegap::stand_in
