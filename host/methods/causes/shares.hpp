// Splits a tester's divergence among the rows that differ. docs/method.md derives it.
#pragma once

#include <map>

#include "host/belief/proof/work_budget.hpp"
#include "host/methods/causes/paired_tables.hpp"

namespace tracegap::explanation {

struct Shares {
  /// They add up to `value`.
  std::map<ModelRow, double> by_row;
  double value = 0;
  /// Whether no history was left out for its weight.
  bool is_whole = true;
};

/// Leaves out the histories that are lighter than `least_weight`. With no `gamma`, every history
/// weighs 1, which suits a single long test. Throws as the budget does.
Shares shares_under(const PairedTables& tables, std::span<const Policy::Node> policy,
                    std::optional<double> gamma, double least_weight, WorkBudget& budget);

}  // namespace tracegap::explanation
