// What the test of single transitions gives. In each array of two, the first system comes first.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "tracegap/tester.hpp"

namespace tracegap {

/// From `low` to `high`, both included. NaN counts as -2e30, and the infinities as -1e30 and 1e30.
struct Interval {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  bool operator==(const Interval&) const = default;
};

struct Condition {
  /// "step", which is 0 at reset; "action" or "action[1]"; "previous action"; a field such as
  /// "observation[2]", before the action; "last change in observation[2]"; or "next
  /// observation[2]".
  std::string quantity;
  Interval interval{};
};

/// What is read off a field.
enum class Measure {
  kValue,
  /// Over the step.
  kChange,
  /// How far it is above what a smooth model of both systems together expects.
  kResidual,
  /// The size of that.
  kResidualSize
};

/// Among the transitions that meet all the conditions, an event comes at different rates.
struct TransitionRule {
  /// Such as "observation[3]", "observation['arm'][0]", "reward" or "ending". An ending's value is
  /// that of its `Ending`.
  std::string field;
  Measure measure = Measure::kValue;
  Interval event{};
  std::vector<Condition> where{};
  /// Whether it comes more often in the first system.
  bool favours_first = true;
  /// Some that reach those transitions.
  std::vector<Tester> testers{};
  /// Whether a residual is from what a restored simulator predicts, and not from a smooth model.
  bool by_reference = false;
};

struct ExampleTransition {
  /// An observation or an action: its name if it has one, or else its numbers.
  struct Value {
    std::string name{};
    std::vector<double> numbers{};
  };

  /// At reset this is 0, and only `next` is set.
  std::uint32_t step = 0;
  Value observation{};
  Value action{};
  Value next{};
  double reward = 0;
  Ending ending = Ending::kNone;
  /// The rule's measure of its field.
  double measured = 0;
};

/// Where the systems' transitions differ, and by how much.
struct TransitionFinding {
  TransitionRule rule;
  /// The rule for people, such as "observation[2] >= 0.05 and action is 1" and "is terminated".
  /// The second follows the field's name. The first is "anywhere" with no condition.
  std::string where_text;
  std::string event_text;

  /// Whether fresh episodes, which had no part in choosing the rule, bore it out.
  bool confirmed = false;
  double p_value = 1;
  /// The figures below are from those if they confirm it, and otherwise from the search.
  std::uint64_t fresh_pairs = 0;

  /// The transitions that met the conditions, and those of them that showed the event.
  std::array<std::uint64_t, 2> reached{};
  std::array<std::uint64_t, 2> matched{};
  /// The mean and standard deviation of the measure there; for a residual or its size, of the
  /// residual from a model of the first system alone, at like states and actions. The gap between
  /// the means is the size of the drift, in the field's own units.
  std::array<double, 2> means{};
  std::array<double, 2> deviations{};
  /// 99% intervals for the first's mean less the second's, and for the same of the deviations. They
  /// are empty unless enough fresh episodes of both sides bear on them.
  std::optional<Interval> size_interval{};
  std::optional<Interval> spread_interval{};

  /// Those with one index are as alike as could be found, but for the field.
  std::array<std::vector<ExampleTransition>, 2> examples{};
  /// For a plot: a sample of transitions, each as this quantity and the measure.
  std::string plotted_against{};
  std::array<std::vector<std::array<double, 2>>, 2> points{};
};

/// Where two episodes with one seed and the same actions part.
struct FirstDifference {
  struct Part {
    /// As a rule's field.
    std::string field;
    std::array<ExampleTransition::Value, 2> values{};
  };
  /// A grid or an image.
  struct Frames {
    std::string field;
    std::vector<std::size_t> shape{};
    /// In row-major order; and the places of those that differ.
    std::array<std::vector<double>, 2> cells{};
    std::vector<std::size_t> differing{};
  };

  /// What both were reset with.
  std::uint64_t seed = 0;
  /// The shortest list that was found to get there. It is empty if they part at reset.
  std::vector<ExampleTransition::Value> actions{};
  /// All that differs after the last of them.
  std::vector<Part> fields{};
  std::vector<Frames> frames{};
};

/// How far one system's steps came out from what the other, put in the same state, predicts.
struct StepGap {
  /// The side that was restored, and the other's transitions that it predicted.
  std::uint32_t reference = 0;
  std::uint64_t transitions = 0;
  /// Where the gap was largest for the size of a step. The rest is in this field's units.
  std::string field{};
  double largest = 0;
  /// The largest on the restored side's own transitions.
  double largest_own = 0;
  /// The root mean square of the field's change in a step.
  double step = 0;
  /// What rounding that transition to single precision does to it.
  double single_precision = 0;
};

/// What the critic saw, on both sides together unless it says otherwise.
struct Coverage {
  struct Range {
    std::string field;
    /// Of its finite values.
    double low = 0;
    double high = 0;
    std::uint64_t not_finite = 0;
  };

  std::uint64_t pairs = 0;
  /// The numbers of the observation, in the order that examples have them, and then the reward. A
  /// grid or an image is there by its summaries.
  std::vector<Range> fields{};
  std::uint32_t longest_episode = 0;
  /// The most steps that an episode was allowed.
  std::uint32_t episode_limit = 0;
  /// By side, and then by `Ending`. An episode with none was stopped by its tester.
  std::array<std::array<std::uint64_t, 3>, 2> endings{};
  /// Present if a side was restored.
  std::optional<StepGap> step_gap{};
};

}  // namespace tracegap
