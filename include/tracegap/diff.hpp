// The strongest answer that can be had in a given time, for any two systems.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tracegap/exact.hpp"
#include "tracegap/simulator.hpp"

namespace tracegap {

/// What `diff` takes beyond the options of `compare`.
struct Narrowing {
  TRACEGAP_OPTION(double, time_limit, 10, .help = "Then give the best answer so far",
                  .range = above(0), .unit = Unit::kSeconds);
  TRACEGAP_OPTION(double, tolerance, 1e-4, .help = "Stop when the bounds are this share apart",
                  .range = from(0).to(1), .serves = "models");
  TRACEGAP_MEASURE_OPTION;
  /// The bounds then do not depend on the machine's speed, and `time_limit` limits only the proof
  /// and the explanation.
  TRACEGAP_OPTION(std::optional<std::uint64_t>, histories, {},
                  .help = "A budget of histories for two models' bounds, in place of the clock",
                  .range = from(1).to(1e15), .serves = "models");
};

struct DiffProgress {
  /// `kUndetected` until it is known.
  Verdict verdict;
  double low;
  double high;
  double share;
};

struct DiffOptions {
  TRACEGAP_OPTION_GROUP(Narrowing, narrowing);
  /// Its `time_limit` is not used. Its `on_progress` is called where `compare` does the whole job.
  TRACEGAP_OPTION_GROUP(CompareOptions, comparing);
  /// Called on the calling thread, many times a second. Returning false ends the run early.
  std::function<bool(const DiffProgress&)> on_progress{};
  /// The part of the time limit that is gone already, as on reading the files.
  double seconds_spent = 0;
};

/// A number that differs between two models with the same states.
struct ChangedEntry {
  enum class Table { kStart, kTransition, kObservation };

  Table table;
  /// Each is empty where the entry does not depend on it. So is the action at reset.
  std::string action;
  std::string state;
  std::string next_state;
  std::string observation;
  double first;
  double second;
  /// Of the divergence under the best policy found. The shares add up to 1, and one is negative if
  /// its change hides others.
  double share = 0;
};

struct TableChanges {
  /// The greatest shares first, whatever their sign. Each list holds at most 1,000.
  std::vector<ChangedEntry> ranked;
  /// Those whose row can be swapped for the other model's with no change in behaviour; or all, if
  /// the models are equivalent.
  std::vector<ChangedEntry> harmless;
  std::size_t ranked_count = 0;
  std::size_t harmless_count = 0;
};

enum class DiffMethod {
  kProof,
  kBeliefSearch,
  kTrials,
  kEpisodes,
  kTransitions,
  kSameSeed,
  kTokens
};

struct Diff {
  /// For two models it is about tests of every length, unless `within` is given.
  Verdict verdict = Verdict::kUndetected;
  /// Whether the verdict rests on exact arithmetic.
  bool proved = false;
  /// Whether the verdict is other than `kUndecided`.
  bool decided = true;
  /// The value of `policy` and an interval, in the chosen measure. The critic alone gives none.
  std::optional<Estimate> estimate;
  /// If so, the interval holds the true value however the run stopped. Otherwise its lower end is
  /// sampled, as in `compare`, and so is its upper end where `compare` did the whole job.
  bool certain = false;
  /// For two models, a shortest one; but for an infinite KL, a trace that only the first can show.
  std::optional<Witness> witness;
  /// The test that adds most to the value, if that is another.
  std::optional<Witness> weightiest;
  Policy policy;
  /// Those that the verdict and the two ends of the interval came from.
  std::vector<DiffMethod> methods;
  Bounds::Stop stopped = Bounds::Stop::kTolerance;
  std::optional<TableChanges> explanation;
  std::optional<KlRate> kl_rate;
  /// Present where `compare` did the whole job: for simulators, `black_box` or a given `method`.
  std::optional<Comparison> comparison;
  /// The most by which a PSR's prediction was moved to make it a probability.
  double clipped = 0;
  /// Those that were drawn.
  std::uint64_t episodes = 0;
  double seconds = 0;
  std::vector<std::string> notes;
  /// These three are as in `Comparison`.
  std::string shortfall{};
  bool rewards_left_out = false;
  std::optional<double> variation_bound{};
  /// Those that the belief search valued.
  std::uint64_t histories = 0;
  /// Where beliefs were searched or episodes drawn, as in `Comparison`.
  Device device = Device::kCpu;
  std::string device_detail{};
};

/// How far it gets depends on the machine's speed. Throws as `exact` and `compare` do.
Diff diff(const AnySystem& first, const AnySystem& second, const DiffOptions& options = {});

}  // namespace tracegap
