#pragma once

#include <vector>

#include "host/model/predictor.hpp"

namespace tracegap {

/// One system's predictions and updates, as its `Predictor` gives them but for rounding. Where
/// there is room it keeps each state's chances under all actions in one row, which is many times
/// quicker.
class Lookahead {
 public:
  /// A belief after an action, before its observation is known.
  struct Pending {
    struct Arrival {
      u32 next;
      u32 emission;
      double weight;
    };

    BeliefView before;
    u32 action = 0;
    std::vector<Arrival> arrivals;
    std::vector<Weighted> chances;
  };

  Lookahead(const Predictors& systems, std::size_t side, u64 max_bytes);

  [[nodiscard]] u64 bytes() const;
  [[nodiscard]] bool has_table() const { return !dense_.empty() || sparse_.size() > 0; }
  /// By action, then observation. Needs `has_table`.
  void predict_all(BeliefView belief, std::vector<double>& chances) const;

  /// The belief must outlive `pending`.
  void act(BeliefView belief, u32 action, Pending& pending) const;
  void observe(const Pending& pending, u32 observation, Belief& next) const;

 private:
  void fill_tables(u64 max_bytes);

  const Predictor& predictor_;
  const Dynamics* dynamics_;  ///< Null for a PSR.
  std::size_t observations_;
  std::size_t width_;
  /// By state, one or the other: its chances by action and observation.
  std::vector<double> dense_;
  Rows<Weighted> sparse_;
  /// By observation, then emission. It may be empty.
  std::vector<double> emitted_;
};

}  // namespace tracegap
