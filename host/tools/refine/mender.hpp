// The search for the fewest changes to the given tables that explain the episodes. It is greedy,
// and keeps a change that gains more log-likelihood than it adds in description length.
#pragma once

#include <vector>

#include "host/tools/refine/repairs.hpp"
#include "tracegap/refine.hpp"

namespace tracegap::refining {

class Mender {
 public:
  /// With the option `states`, the given tables are only a shape. All must outlive this.
  Mender(const Tables& given, const RefineOptions& options, BaumWelch& passes)
      : given_(given),
        options_(options),
        passes_(passes),
        random_(hashed(hashed(options.seed, 2), passes.episodes())),
        best_{given} {}

  /// Returns whether the episodes called for a new row, entry or state. If it is interrupted, the
  /// best so far is kept. A thorough search works longer, tries splits that look unpromising, and
  /// also starts over.
  bool mend(u32 symbols, bool is_thorough);

  /// They have no states until there is something to start from.
  [[nodiscard]] const Tables& tables() const { return best_.tables; }
  /// Those that were too weak to make.
  [[nodiscard]] const std::vector<Repair>& repairs() const { return repairs_; }

 private:
  /// Null if the run began with nothing.
  [[nodiscard]] const FittedRow* given_row(const Tables& tables, u32 index) const;
  /// In nats: what it takes to describe a number, a row's entries, and all the changes.
  [[nodiscard]] double length_of_a_number() const;
  [[nodiscard]] double length_of(const FittedRow& row, const Tables& tables, u32 index) const;
  [[nodiscard]] double length_of(const Tables& tables) const;
  [[nodiscard]] double score(const Fitted& fit) const;

  Fitted pruned(Fitted fit, double errors);
  /// Fits the tables, and keeps them if they score more than the best.
  bool try_out(Tables tables, int passes);
  void merge();
  /// Each returns whether it added anything.
  bool repair();
  bool split(bool is_thorough);
  bool climb(bool is_thorough);

  const Tables& given_;
  const RefineOptions& options_;
  BaumWelch& passes_;
  Random random_;
  Fitted best_;
  std::vector<Repair> repairs_;
  double most_work_ = 0;
};

}  // namespace tracegap::refining
