// Reading two models' rows side by side.
#pragma once

#include <bit>
#include <utility>

#include "host/core/hashing.hpp"
#include "host/systems/model/accumulator.hpp"

namespace tracegap {

/// Calls `visit(next, a, b)` in order for each next state of either row. The transition that a row
/// lacks has a probability of 0.
template <class Visit>
void for_each_next(std::span<const Transition> first, std::span<const Transition> second,
                   Visit visit) {
  auto a = first.begin();
  auto b = second.begin();
  while (a != first.end() || b != second.end()) {
    const u32 next = std::min(a != first.end() ? a->next : ~0U, b != second.end() ? b->next : ~0U);
    const Transition in_first = a != first.end() && a->next == next ? *a++ : Transition{};
    visit(next, in_first, b != second.end() && b->next == next ? *b++ : Transition{});
  }
}

/// Remembers a number for pairs of emissions, which many transitions share. It takes at most a
/// megabyte, since a pair overwrites any other with its hash.
class EmissionPairCache {
 public:
  explicit EmissionPairCache(std::size_t emissions)
      : slots_(std::bit_ceil(std::min<std::size_t>(4 * emissions, 1 << 16)), {~u64{0}, 0}) {}

  template <class WorkOut>
  double get(u32 first, u32 second, WorkOut work_out) {
    const u64 pair = u64{first} << 32 | second;
    auto& [key, value] = slots_[hashed(0, pair) & (slots_.size() - 1)];
    if (std::exchange(key, pair) != pair) value = work_out();
    return value;
  }

 private:
  std::vector<std::pair<u64, double>> slots_;
};

}  // namespace tracegap
