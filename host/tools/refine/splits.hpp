// Adding a state where one stands for two, and taking it away again.
#pragma once

#include <vector>

#include "host/tools/refine/em.hpp"

namespace tracegap::refining {

/// In a true state, how it was entered says nothing about what follows. This is one where it does.
struct Split {
  u32 state;
  /// In log-likelihood, roughly.
  double gain;
  /// By arc, from -1 to 1: how it leans to the new state, as a way in and as a way out.
  std::vector<Weighted> ways_in{};
  std::vector<Weighted> ways_out{};
};

/// At most one for each state, and the best first. The tables must have their counts.
std::vector<Split> find_splits(const Tables& tables, Estimator& estimator, u64 max_bytes);

/// The new state comes last. Every row that changes is free.
Tables with_split(const Tables& tables, const Split& split);

/// Sends all that led to the state to its origin, and removes it.
Tables merged_with_origin(Tables tables, u32 state);

}  // namespace tracegap::refining
