// Tells the rows whose change no test can show.
#pragma once

#include <functional>

#include "host/methods/causes/paired_tables.hpp"

namespace tracegap::explanation {

/// Knows the rows that some episode of either model draws from.
class ReachableRows {
 public:
  explicit ReachableRows(const PairedTables& tables);

  [[nodiscard]] bool has(const ModelRow& row) const;

 private:
  u32 actions_;
  std::vector<bool> states_;
  std::vector<bool> arrivals_;  ///< By next state and action.
};

/// Whether each model stays equivalent to itself when it takes the other's row. False where that
/// was not decided within the limits.
bool can_be_swapped(const PairedTables& tables, const ModelRow& row, u64 max_bytes,
                    const std::function<bool()>& keep_going);

}  // namespace tracegap::explanation
