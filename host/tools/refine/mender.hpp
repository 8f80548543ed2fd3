// The search for the fewest changes to the given tables that explain the episodes.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "host/tools/refine/leads.hpp"

namespace tracegap::refining {

class Mender {
 public:
  struct Settings {
    u32 max_states;
    /// About the chance that a right model is changed.
    double alpha;
    /// For the sums of one survey.
    u64 max_bytes;
    u64 seed;
  };

  /// With `fresh_states`, the tables are only a shape, and it starts from so many random states.
  /// The workers must outlive this. `check` is called now and then, and may throw.
  Mender(Tables given, std::optional<u32> fresh_states, const Settings& settings,
         const kernels::Workers& workers, std::function<void()> check);

  /// Returns whether the episodes called for a new row, entry or state. If `check` throws, the best
  /// so far is kept. With `in_earnest` it works longer, and tries splits that look unpromising.
  bool mend(const Episodes& episodes, u32 symbols, bool in_earnest);

  /// They have no states until there is something to start from.
  [[nodiscard]] const Tables& tables() const { return tables_; }
  /// Those that were too weak to follow.
  [[nodiscard]] const std::vector<Lead>& leads() const { return leads_; }

 private:
  Tables starting_point(const Episodes& episodes);

  Tables given_;
  std::optional<u32> fresh_states_;
  Settings settings_;
  const kernels::Workers& workers_;
  std::function<void()> check_;
  Random random_;
  Tables tables_;
  std::vector<Lead> leads_;
};

}  // namespace tracegap::refining
