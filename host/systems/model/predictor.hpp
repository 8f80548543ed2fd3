// What a system expects to show next, given a history.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "host/systems/model/align.hpp"
#include "kernels/workers.hpp"

namespace tracegap {

/// All that a history says about the future: a belief, or a PSR's state. It is sorted by index.
using Belief = std::vector<Weighted>;
using BeliefView = std::span<const Weighted>;

/// Where an action can lead.
struct Successors {
  std::vector<Weighted> chances;  ///< By observation.
  std::vector<Belief> beliefs;    ///< One for each of `chances`. Spare ones may follow.
  /// The entries that the beliefs need. If they pass `room`, only the chances are worked out.
  u64 entries = 0;
  u64 room = ~u64{0};

  /// The observation must be among the chances.
  [[nodiscard]] const Belief& after(u32 observation) const {
    return beliefs[std::ranges::lower_bound(chances, observation, {}, &Weighted::index) -
                   chances.begin()];
  }
};

/// Threads may share one.
class Predictor {
 public:
  Predictor() = default;
  Predictor(const Predictor&) = delete;
  Predictor& operator=(const Predictor&) = delete;
  virtual ~Predictor() = default;

  [[nodiscard]] virtual u32 dimension() const = 0;
  [[nodiscard]] virtual BeliefView start() const = 0;

  /// A valid distribution of the next observation, sorted and without zeros.
  virtual void predict(BeliefView belief, u32 action, std::vector<Weighted>& chances) const = 0;

  /// The belief after an observation that `predict` allows.
  virtual void advance(BeliefView belief, u32 action, u32 observation, Belief& next) const = 0;

  /// The same in any order, which is quicker. Only `predict` and this take such a belief.
  virtual void advance_unsorted(BeliefView belief, u32 action, u32 observation,
                                Belief& next) const {
    advance(belief, action, observation, next);
  }

  /// Every observation with the belief after it. A PSR's chances are not clipped here, so that
  /// they stay linear in its state.
  virtual void split(BeliefView belief, u32 action, Successors& successors) const = 0;

  /// How far the trace's unclipped probability could move, as a share of its probability before the
  /// last step, if each step were off by `error` of its largest term. Sums of positive terms keep
  /// their relative accuracy, and give 0.
  [[nodiscard]] virtual double sensitivity(std::span<const IndexedStep> /*trace*/,
                                           double /*error*/) const {
    return 0;
  }

  /// What that error is measured against in a last step.
  [[nodiscard]] virtual double largest_term(BeliefView /*belief*/,
                                            const IndexedStep& /*step*/) const {
    return 0;
  }

  /// The most by which `predict` has had to move a probability to make it valid.
  [[nodiscard]] virtual double clipped() const { return 0; }

  /// What the action shows after the history. Empty if the history cannot happen.
  [[nodiscard]] std::vector<Weighted> chances_after(std::span<const IndexedStep> history,
                                                    u32 action) const;
};

/// The system must outlive its predictor.
std::unique_ptr<Predictor> make_predictor(const Dynamics& dynamics);
std::unique_ptr<Predictor> make_predictor(const LinearDynamics& dynamics);
std::unique_ptr<Predictor> make_predictor(const System& system);

/// Its nonzero numbers.
u64 entries_of(const System& system);

/// Each system's chances of an action's observations.
using ChancePair = std::array<std::vector<Weighted>, 2>;

class Filter;

/// Both sides of a pair, which must outlive it.
class Predictors {
 public:
  explicit Predictors(const AlignedPair& pair);

  /// The same with tables, in at most `max_bytes`, which make them quicker. The first side is
  /// that of `earlier` if it has the same model, which must then outlive the result too.
  [[nodiscard]] Predictors tabulated(u64 max_bytes, const kernels::Workers& workers,
                                     const Predictors* earlier = nullptr) const;

  [[nodiscard]] const AlignedPair& pair() const { return pair_; }
  [[nodiscard]] const Predictor& operator[](std::size_t side) const { return *sides_[side]; }
  [[nodiscard]] std::array<Belief, 2> starts() const;
  /// Null for a PSR.
  [[nodiscard]] const Filter* filter(std::size_t side) const { return filters_[side]; }
  /// The numbers that a state has for one action, on average and at least 1.
  [[nodiscard]] u64 row_entries(std::size_t side) const { return row_entries_[side]; }
  /// Of the tables.
  [[nodiscard]] u64 bytes() const;
  [[nodiscard]] ChancePair chances_after(std::span<const IndexedStep> history, u32 action) const {
    return {sides_[0]->chances_after(history, action), sides_[1]->chances_after(history, action)};
  }
  [[nodiscard]] Witness witness(std::span<const IndexedStep> trace) const;

  /// The larger of the two sides'. Adds a note if it is more than rounding.
  double report_clipping(std::vector<std::string>& notes) const;

 private:
  const AlignedPair& pair_;
  std::array<std::shared_ptr<const Predictor>, 2> sides_;
  std::array<const Filter*, 2> filters_{};
  std::array<u64, 2> row_entries_{};
};

/// The trace, with the chances of its last observation.
Witness make_witness(const Alphabet& alphabet, std::span<const IndexedStep> trace,
                     const ChancePair& chances);

/// The weight of an index in a sorted sparse vector.
double weight_of(std::span<const Weighted> entries, u32 index);

/// Whether two probabilities differ by more than rounding.
bool separated(double first, double second);

}  // namespace tracegap
