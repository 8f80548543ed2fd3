// Follows traces through both systems in doubles, and checks each one that it meets.
#pragma once

#include <cmath>

#include "host/belief/proof/trace_search.hpp"
#include "host/belief/proof/trace_tree.hpp"

namespace tracegap {

/// A trace, and where it leaves the systems.
template <class Beliefs>
struct TraceEnd {
  u32 length;
  std::array<Beliefs, 2> beliefs;
  /// The trace's probabilities, scaled to sum to 1 in size. Unscaled, they would underflow.
  std::array<double, 2> shares;
  double error;  ///< How far apart rounding in a PSR could have put the shares.

  [[nodiscard]] double gap() const { return std::abs(shares[0] - shares[1]); }
};

/// One that was kept, to go on from.
struct Prefix : TraceEnd<Belief> {
  u32 node;  ///< In the walk's tree.
  WorkBudget::Claim memory;
};

/// Valid only during the call that it is passed to.
struct Extension : TraceEnd<BeliefView> {
  TraceTree::Link link;
};

/// The searches differ in which traces they go on from. A walk holds what they share, and writes
/// what it finds into the result.
class TraceWalk {
 public:
  static constexpr u64 kUnlimitedWork = u64{1} << 62;
  /// Takes a length whose traces have been checked, and may drop some of those that were kept.
  using EndOfLevel = std::function<void(u32 length, std::vector<Prefix>& kept)>;

  TraceWalk(const Predictors& systems, const TraceSearchLimits& limits, WorkBudget& budget,
            TraceSearch& result);

  /// From now on, traces are extended only for so much more work.
  void allow(u64 work) { work_end_ = budget_.work() + work; }
  [[nodiscard]] bool has_work() const { return budget_.work() < work_end_; }

  /// Checks the traces a length at a time, and goes on from those that it `keeps`.
  void breadth_first(const std::function<bool(const Extension&)>& keeps,
                     const EndOfLevel& end_of_level);

  /// Forgets the kept traces, and returns the empty one. Only a shorter witness is now wanted.
  Prefix begin();
  /// Checks the steps in turn. Empty if they cannot go on.
  std::optional<Prefix> follow(Prefix prefix, std::span<const IndexedStep> steps);
  /// Checks every step after `last`, and takes the best of the witnesses met since `begin`.
  void finish(const std::optional<Prefix>& last = {});

  /// For a trace that doubles may not be able to follow.
  void check_precisely(std::span<const IndexedStep> steps);

  /// Notes that every trace of this length has been checked.
  void completed(u32 length) {
    result_.complete_length = std::max(result_.complete_length, length);
  }
  /// See `kStepsPerTolerance`.
  void allow_drift(bool allowed) { allows_drift_ = allowed; }
  [[nodiscard]] bool ignored_drift() const { return ignored_drift_; }

  [[nodiscard]] u32 longest_wanted() const;
  [[nodiscard]] bool has_witness() const { return result_.found.has_value(); }
  [[nodiscard]] const TraceTree& tree() const { return tree_; }
  [[nodiscard]] const Predictors& systems() const { return systems_; }
  [[nodiscard]] WorkBudget& budget() const { return budget_; }
  [[nodiscard]] bool is_psr(std::size_t side) const { return systems_.filter(side) == nullptr; }
  /// The error that a PSR's numbers are taken to have, as a share of the largest beside them.
  [[nodiscard]] double psr_error() const { return psr_error_; }

 private:
  using Offer = std::function<void(const Extension&)>;
  struct Candidate {
    SeparatingTrace trace;
    double error;
  };

  [[nodiscard]] u32 ceiling() const;
  [[nodiscard]] double allowed_gap(std::size_t length) const;
  Prefix keep(const Extension& extension, u32 node);
  bool split(const Prefix& prefix, u32 action);
  /// Checks the prefix followed by the action and each observation. Offers those that can go on.
  void extend(const Prefix& prefix, u32 action, const Offer& offer);
  /// The same for every action.
  void extend(const Prefix& prefix, const Offer& offer);
  void check(const Prefix& prefix, Extension& extension, std::array<double, 2> last_step);
  void confirm(const Candidate& candidate);

  const Predictors& systems_;
  const TraceSearchLimits& limits_;
  WorkBudget& budget_;
  WorkBudget::Claim memory_;  ///< Of the tree and the successors.
  TraceSearch& result_;
  double psr_error_;
  u64 work_end_ = 0;
  bool allows_drift_ = false;
  bool ignored_drift_ = false;
  u32 longest_ = 0;
  TraceTree tree_;
  std::array<Successors, 2> successors_;
  std::array<u64, 2> claimed_entries_{};
  /// As short as the witness, with a wider last step, and not yet confirmed.
  std::optional<Candidate> better_;
};

/// A short cut for a model and an edited copy. Where the states pair off by index, no trace differs
/// before it can reach a row that does. This notes how far that is, and tries the likeliest ways to
/// the nearest such rows.
void follow_edits(TraceWalk& walk, double tolerance, u64 most_work);

/// Goes breadth first through every trace for as long as it can afford to. It then goes on from
/// those with the widest gaps, and from those that make a rare state likelier than any has.
void probe_widely(TraceWalk& walk, u64 most_work);

/// Follows each of these traces and then each that the walk last kept, and repeats its last few
/// steps while that makes any state likelier.
void probe_cycles(TraceWalk& walk, const std::vector<std::vector<IndexedStep>>& first,
                  u64 most_work);

}  // namespace tracegap
