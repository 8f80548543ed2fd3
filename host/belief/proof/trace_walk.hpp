// Follows traces through both systems in doubles, and checks each one that it meets.
#pragma once

#include <cmath>
#include <functional>
#include <optional>

#include "host/belief/proof/budget.hpp"
#include "host/belief/proof/trace_search.hpp"
#include "host/belief/proof/trace_tree.hpp"

namespace tracegap {

/// A trace, and where it leaves the systems.
template <class Beliefs>
struct TraceEnd {
  TraceTree::Link link;
  u32 length;
  std::array<Beliefs, 2> beliefs;
  /// The trace's probabilities, scaled to sum to 1 in size. Unscaled, they would underflow.
  std::array<double, 2> shares;
  double doubt;  ///< How far apart rounding in a PSR could have put the shares.
  u32 node = 0;  ///< In the walk's tree, once it is kept.

  [[nodiscard]] double gap() const { return std::abs(shares[0] - shares[1]); }
};
using Prefix = TraceEnd<Belief>;
/// Valid only during the call that it is passed to.
using Extension = TraceEnd<BeliefView>;

/// The searches differ in which traces they go on from. A walk holds what they share, and writes
/// what it finds into the result.
class TraceWalk {
 public:
  using Offer = std::function<void(const Extension&)>;

  TraceWalk(const Predictors& systems, const TraceSearchLimits& limits, Budget& budget,
            TraceSearch& result);

  /// Forgets the kept traces, and returns the empty one. Only a shorter witness is now wanted.
  Prefix begin();
  /// The same for a caller that claims the memory of the beliefs after a step. `begin` claims the
  /// most that they could take, and reads all the tables to learn it.
  Prefix begin_without_room();
  /// Takes the best of the witnesses that were met since `begin`.
  void finish();

  /// Checks the prefix followed by the action and each observation. Offers those that can go on.
  void extend(const Prefix& prefix, u32 action, const Offer& offer);
  /// The same for every action.
  void extend(const Prefix& prefix, const Offer& offer);
  /// Checks the steps in turn. Empty if they cannot go on.
  std::optional<Prefix> follow(Prefix prefix, std::span<const IndexedStep> steps);

  /// A kept prefix counts against the memory until it is dropped.
  Prefix keep(const Extension& extension);
  void drop(const Prefix& prefix);

  /// For a trace that doubles may not be able to follow.
  void check_precisely(std::span<const IndexedStep> steps);
  /// Notes that every trace of this length has been checked.
  void completed(u32 length);

  /// See `kStepsPerTolerance`.
  void allow_drift(bool allowed) { allows_drift_ = allowed; }
  [[nodiscard]] bool forgave_drift() const { return forgave_drift_; }

  [[nodiscard]] u32 longest_wanted() const;
  [[nodiscard]] const std::optional<SeparatingTrace>& witness() const { return result_.found; }
  [[nodiscard]] const TraceTree& tree() const { return tree_; }
  [[nodiscard]] const Predictors& systems() const { return systems_; }
  [[nodiscard]] Budget& budget() const { return budget_; }
  [[nodiscard]] bool is_psr(std::size_t side) const {
    return std::holds_alternative<LinearDynamics>(systems_.pair().systems[side]);
  }
  /// The error that a PSR's numbers are taken to have, as a share of the largest beside them.
  [[nodiscard]] double psr_error() const { return psr_error_; }

 private:
  struct Candidate {
    SeparatingTrace trace;
    double doubt;
  };

  [[nodiscard]] u32 ceiling() const;
  [[nodiscard]] double allowed_gap(std::size_t length) const;
  void split(const Prefix& prefix, u32 action);
  void check(const Prefix& prefix, Extension& extension, std::array<double, 2> last_step);
  void consider(const Prefix& prefix, Extension& extension, std::array<double, 2> last_step);
  void confirm(Candidate candidate);

  const Predictors& systems_;
  const TraceSearchLimits& limits_;
  Budget& budget_;
  Budget::Claim memory_;
  TraceSearch& result_;
  double psr_error_;
  /// Worked out at the first `begin`: the mean entries of a row, and the most bytes of successors.
  std::array<u64, 2> row_work_{};
  u64 successor_bytes_ = 0;
  bool allows_drift_ = false;
  bool forgave_drift_ = false;
  u32 longest_ = 0;
  TraceTree tree_;
  std::array<Successors, 2> successors_;
  /// As short as the witness, with a wider last step, and not yet confirmed.
  std::optional<Candidate> better_;
};

}  // namespace tracegap
