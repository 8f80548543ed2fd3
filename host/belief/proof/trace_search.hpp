// Decides whether any trace has different probabilities in two systems.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "host/belief/proof/work_budget.hpp"
#include "host/systems/model/predictor.hpp"

namespace tracegap {

/// For the commands that have no tolerance of their own on a trace.
inline constexpr double kTraceTolerance = 1e-9;

/// Any rounding of an entry passes any tolerance on a trace that uses it often enough. So a long
/// trace that is sought out for its gap is allowed the tolerance once for this many steps.
inline constexpr u32 kStepsPerTolerance = 32;
/// How far rounding, and the merging of beliefs, move a probability in a step: as a share of it or,
/// in a PSR, of its largest term.
inline constexpr double kStepError = 1e-13;

enum class Question {
  kShortestWitness,
  /// The caller has lumped the states, so these starts do not match. Any witness will do.
  kLumpedStates,
  /// The same, but the starts were worked out in doubles, so exact arithmetic would mean nothing.
  kRoundedBeliefs,
};

struct TraceSearchLimits {
  /// Two probabilities differ if they are more than this share of their sum apart.
  double tolerance;
  u64 max_bytes;
  u32 longest = ~u32{0};
  /// Called many times a second. Returning false ends the search unfinished.
  std::function<bool()> keep_going{};
  Question question = Question::kShortestWitness;
  /// Whether any shortest witness will do, which can be far quicker on an edited copy. For large
  /// tables it always does.
  bool takes_short_cut = false;
};

struct SeparatingTrace {
  std::vector<IndexedStep> steps;
  std::array<double, 2> last_step;  ///< Each system's unclipped chance of the last observation.
  double relative_difference;       ///< Of the whole trace's probabilities.
};

struct TraceSearch {
  using End = WorkBudget::End;

  End end = End::kFinished;
  /// Of the shortest that were checked, the one whose last step differs most. It has been confirmed
  /// in high precision.
  std::optional<SeparatingTrace> found;
  /// Whether every trace up to `longest` has exactly the same probability in both.
  bool proved_equal = false;
  /// It is 0 where the states were matched instead.
  u64 checked = 0;
  /// Every trace up to this length was checked, or is exactly equal.
  u32 complete_length = 0;
  u32 longest_checked = 0;
  /// The largest relative difference that was within the tolerance.
  double largest_passed = 0;
  u64 work = 0;  ///< As `WorkBudget` counts it.

  [[nodiscard]] bool agrees() const { return !found && end == End::kFinished; }
};

/// The pair must have kept its written numbers. docs/method.md describes the stages.
TraceSearch find_separating_trace(const Predictors& systems, const TraceSearchLimits& limits);

}  // namespace tracegap
