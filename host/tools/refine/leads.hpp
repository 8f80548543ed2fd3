// Which row the episodes contradict, and in favour of what.
#pragma once

#include <vector>

#include "host/tools/refine/em.hpp"

namespace tracegap::refining {

/// A guess that a row should give more to one outcome, which it may not have yet.
struct Lead {
  u32 row;
  /// Its probability is the share of the row that it should take.
  Entry outcome;
  /// In log-likelihood, roughly.
  double gain;
};

/// The best few for each row, and the best first. It tests every possible outcome in one pass.
std::vector<Lead> find_leads(const Tables& tables, Estimator& estimator, u64 max_bytes);

void follow(const Lead& lead, Tables& tables);

}  // namespace tracegap::refining
