// What a change to the given tables must gain in log-likelihood to be kept.
#pragma once

#include "host/tools/refine/em.hpp"

namespace tracegap::refining {

/// A description length: which rows changed, which outcomes they gained, and each free number as in
/// Schwarz's criterion.
class Prices {
 public:
  /// The given tables must outlive this. They have no rows if the run began with nothing.
  Prices(const Tables& given, std::size_t episodes, double alpha);

  /// Null if there is none.
  [[nodiscard]] const Row* given_row(const Tables& tables, u32 row) const;
  [[nodiscard]] static bool is_added(const Tables& tables, u32 state) {
    return tables.origins[state] != state;
  }

  [[nodiscard]] double of_a_number() const { return of_a_number_; }
  /// What it costs to make one more row free, apart from its entries.
  [[nodiscard]] double of_freeing(const Tables& tables) const;
  [[nodiscard]] double of_entries(const Tables& tables, u32 row) const;
  [[nodiscard]] double of(const Tables& tables) const;
  /// More is better.
  [[nodiscard]] double score(const Fit& fit) const { return fit.log_likelihood - of(fit.tables); }

 private:
  [[nodiscard]] double of_choosing(std::size_t free_rows, std::size_t rows) const;

  const Tables& given_;
  double of_a_number_;
  double of_any_change_;
};

}  // namespace tracegap::refining
