// Greedy changes to tables, each kept if it gains more than its price.
#pragma once

#include <functional>
#include <vector>

#include "host/tools/refine/leads.hpp"
#include "host/tools/refine/price.hpp"

namespace tracegap::refining {

class Climb {
 public:
  struct Limits {
    /// It takes no new step once the estimator has done this much.
    double work;
    u32 states;
    u64 bytes;
    /// Whether to try splits that look unpromising.
    bool in_earnest;
  };

  /// The estimator and the prices must outlive this.
  Climb(Estimator& estimator, const Prices& prices, const Limits& limits)
      : estimator_(estimator), prices_(prices), limits_(limits) {}

  /// `on_step` sees the tables after each change.
  Fit run(Fit fit, const std::function<void(const Tables&)>& on_step);

  /// Whether it added anything, and the leads that were left.
  [[nodiscard]] bool has_grown() const { return has_grown_; }
  [[nodiscard]] const std::vector<Lead>& leads() const { return leads_; }

 private:
  [[nodiscard]] double passes_left() const;
  /// Fits the tables, and puts them in the place of `best` if they score more.
  bool try_out(Tables tables, int passes, Fit& best);
  Fit tidied(Fit fit);
  bool simplify_once(Fit& fit, std::size_t trials);
  void simplify(Fit& fit);
  bool follow_leads(Fit& fit);
  bool split_a_state(Fit& fit);

  Estimator& estimator_;
  const Prices& prices_;
  Limits limits_;
  bool has_grown_ = false;
  std::vector<Lead> leads_;
};

}  // namespace tracegap::refining
