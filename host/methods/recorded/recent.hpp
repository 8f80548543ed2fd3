#pragma once

#include "host/core/hashing.hpp"
#include "host/methods/recorded/encoding.hpp"
#include "host/methods/recorded/gamblers.hpp"

namespace tracegap::recorded {

/// What bets by context know of a history.
struct Recent {
  u64 observation = 0;
  u64 step = 0;
  u64 two_steps = 0;
  u64 seen_set = 0;

  [[nodiscard]] Contexts contexts(u64 action) const {
    return {{hashed(0, action), hashed(observation, action), hashed(two_steps, action)}, seen_set};
  }
  [[nodiscard]] Recent after(Move move) const {
    const u64 seen = hashed(1, move.seen);
    return {seen, hashed(seen, move.action), hashed(step, hashed(seen, move.action)),
            seen_set | u64{1} << move.seen % kSymbolsInASet};
  }
};

}  // namespace tracegap::recorded
