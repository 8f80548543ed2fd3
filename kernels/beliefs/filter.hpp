// Bayes' rule on a model's sparse tables, for either device. `Tables` has `from(state, action)`,
// which gives transitions, and `emissions[row]`, whose entries rise by `index`.
#pragma once

#include "kernels/portability.hpp"

namespace tracegap::kernels::beliefs {

/// Null if the row lacks the index.
template <class Row>
TRACEGAP_HOST_DEVICE auto find_entry(const Row& row, u32 index) -> decltype(row.data()) {
  const auto* entry = row.data();
  for (std::size_t left = row.size(); left > 1;) {
    const std::size_t half = left / 2;
    entry += entry[half].index <= index ? half : 0;
    left -= half;
  }
  return row.size() != 0 && entry->index == index ? entry : nullptr;
}

/// Calls `arrive(transition, entry of its emission, chance of both)` for each way in which the
/// state can show the observation after the action.
template <class Tables, class Arrive>
TRACEGAP_HOST_DEVICE void for_each_arrival(const Tables& tables, u32 state, u32 action,
                                           u32 observation, Arrive arrive) {
  for (const auto& transition : tables.from(state, action)) {
    if (const auto* seen = find_entry(tables.emissions[transition.emission], observation))
      arrive(transition, *seen, transition.probability * seen->weight);
  }
}

}  // namespace tracegap::kernels::beliefs
