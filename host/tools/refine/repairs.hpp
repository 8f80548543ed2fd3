// Which row the episodes contradict, and in favour of what.
#pragma once

#include <vector>

#include "host/tools/refine/em.hpp"

namespace tracegap::refining {

/// A guess that a row should give more to one outcome, which it may not have yet.
struct Repair {
  u32 row;
  /// Its probability is the share of the row that it should take.
  Entry outcome;
  /// In log-likelihood, roughly.
  double gain;
};

/// At most one for each row, and the best first. It tests every possible outcome in one pass.
std::vector<Repair> find_repairs(const Tables& tables, BaumWelch& passes, u64 max_bytes);

Tables with_repairs(Tables tables, const std::vector<Repair>& repairs);

}  // namespace tracegap::refining
