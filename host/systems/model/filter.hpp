// Bayes' rule on a model's tables.
#pragma once

#include <optional>

#include "host/systems/model/predictor.hpp"
#include "kernels/cpu/dense_rows.hpp"

namespace tracegap {

/// A way of arriving in a state.
struct Arrival {
  u32 next;
  u32 emission;

  auto operator<=>(const Arrival&) const = default;
};

/// Those of an action, sorted.
std::vector<Arrival> arrivals_of(const Dynamics& dynamics, u32 action);
u32 place_of(const Transition& transition, std::span<const Arrival> arrivals);

/// It can work from the model alone, and is many times quicker with tables of its own. The answers
/// differ only by rounding. A *column* is `action * observations + observation`.
class Filter final : public Predictor {
 public:
  /// With more, `predict` is quicker from the model than by clearing and reading them all.
  static constexpr u32 kMostListedObservations = 64;

  /// By state and action, the columns that it can show, with their chances.
  struct Shown {
    std::vector<u32> bounds;
    std::vector<u32> columns;
    std::vector<double> chances;
  };

  /// The model must outlive the filter.
  explicit Filter(const Dynamics& dynamics) : dynamics_(dynamics) {}
  /// Makes those tables that fit in `max_bytes`, in time that is about in proportion.
  Filter(const Dynamics& dynamics, u32 observations, u64 max_bytes);

  [[nodiscard]] u32 dimension() const override { return dynamics_.states; }
  [[nodiscard]] BeliefView start() const override { return dynamics_.start; }
  void predict(BeliefView belief, u32 action, std::vector<Weighted>& chances) const override;
  void advance(BeliefView belief, u32 action, u32 observation, Belief& next) const override;
  void advance_unsorted(BeliefView belief, u32 action, u32 observation,
                        Belief& next) const override;
  void split(BeliefView belief, u32 action, Successors& successors) const override;

  [[nodiscard]] const Dynamics& dynamics() const { return dynamics_; }
  [[nodiscard]] u32 observations() const { return observations_; }
  [[nodiscard]] const Shown* shown() const { return shown_ ? &*shown_ : nullptr; }
  [[nodiscard]] u64 bytes() const;
  /// About the nanoseconds that each entry of a belief costs: to update it, and to forecast so
  /// many actions.
  [[nodiscard]] double work_per_entry(u32 actions) const {
    return update_work_ + actions * forecast_work_;
  }

  /// The chance of each column of some actions. It needs `shown`, and room for
  /// `DenseRows::padded` of those columns.
  void forecast(BeliefView belief, u32 first_action, u32 actions, double* chances) const;

 private:
  /// An action's transitions as a matrix, from states to its arrivals.
  struct DenseMoves {
    std::vector<Arrival> arrivals;
    kernels::DenseRows chances;
  };

  void tabulate_shown(u64 max_bytes);
  void tabulate_emitted(u64 max_bytes);
  void tabulate_moves(u64 max_bytes);

  void predict_by_emission(BeliefView belief, u32 action, std::vector<Weighted>& chances) const;
  /// The chance of each next state and the observation together. Returns their sum.
  double arrive(BeliefView belief, u32 action, u32 observation, Belief& next) const;
  double arrive_densely(BeliefView belief, u32 action, u32 observation, Belief& next) const;

  const Dynamics& dynamics_;
  u32 observations_ = 0;
  double update_work_ = 0;
  double forecast_work_ = 0;
  std::optional<Shown> shown_;
  kernels::DenseRows dense_shown_;  ///< By state, then column.
  std::vector<double> emitted_;     ///< By observation, then emission.
  std::vector<DenseMoves> dense_moves_;
};

/// Whether two models have the same numbers in the same places.
bool same_tables(const Dynamics& first, const Dynamics& second);

}  // namespace tracegap
