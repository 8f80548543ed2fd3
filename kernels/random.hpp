// Random numbers as a pure function of (seed, episode, process, purpose, draw).
#pragma once

#include <Random123/philox.h>

#include "kernels/portability.hpp"

namespace tracegap::kernels {

/// Independent families of streams.
enum class Purpose : u32 { kFirstSystem, kSecondSystem, kAction, kRollout, kCrowd };

TRACEGAP_HOST_DEVICE Purpose purpose_of(u32 system) {
  return static_cast<Purpose>(system);
}

/// Names a tester by the first episode of its cohort.
TRACEGAP_HOST_DEVICE u64 tester_name(u64 episode, u32 cohort) {
  return episode & ~u64{cohort - 1};
}

/// Names a process within its system: twice the episode, plus 1 for the clone.
TRACEGAP_HOST_DEVICE u64 process_name(u64 episode, u32 clone) {
  return 2 * episode + clone;
}

/// Four consecutive words of one stream.
struct Block {
  u32 word[4];
};

/// A draw is one word. A process's draw 0 picks its start state, and draw t its step t. The
/// tester's draw t - 1 picks the action of that step.
inline constexpr u32 kDrawsPerBlock = 4;

/// Seven rounds pass the BigCrush tests, by Random123's account. One more is the margin.
inline constexpr unsigned kPhiloxRounds = 8;

/// The name's low half goes where the first Philox round does not multiply. Across a vector of
/// processes, four of the products are then the same in every lane.
TRACEGAP_HOST_DEVICE Block random_block(u64 seed, u64 name, Purpose purpose, u32 index) {
  const philox4x32_ctr_t counter = {
      {static_cast<u32>(name >> 32), static_cast<u32>(name), index, static_cast<u32>(purpose)}};
  const philox4x32_key_t key = {{static_cast<u32>(seed), static_cast<u32>(seed >> 32)}};
  const philox4x32_ctr_t out = philox4x32_R(kPhiloxRounds, counter, key);
  return {{out.v[0], out.v[1], out.v[2], out.v[3]}};
}

/// A stream's words in order. They shift down, since indexing would push them out of a GPU's
/// registers.
class DrawStream {
 public:
  /// Call with `index` 0, 1, 2...
  TRACEGAP_HOST_DEVICE u32 next(u64 seed, u64 name, Purpose purpose, u32 index) {
    if (index % kDrawsPerBlock == 0) {
      block_ = random_block(seed, name, purpose, index / kDrawsPerBlock);
    } else {
      block_ = {{block_.word[1], block_.word[2], block_.word[3], 0}};
    }
    return block_.word[0];
  }

 private:
  Block block_{};
};

/// The pairs (word, word * kLatticeMultiplier) cover the square as evenly as 2^32 points can: the
/// multiplier's continued fraction over 2^32 has no term above 3. So one word serves both draws of
/// a factored step, and each pair of outcomes is off by only a few parts in 2^32.
inline constexpr u32 kLatticeMultiplier = 0x9e3778c1;

}  // namespace tracegap::kernels
