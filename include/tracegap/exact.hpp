// Answers worked out from the two models, with no sampling.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tracegap/compare.hpp"

namespace tracegap {

/// What is bounded, as the most over all testers. `kTotalVariation` and `kKullbackLeibler` are of
/// the whole trace, with no discount. The latter is in nats, from the first system to the second.
enum class TraceMeasure { kDivergence, kTotalVariation, kKullbackLeibler };

#define TRACEGAP_MEASURE_OPTION                                                           \
  TRACEGAP_OPTION(TraceMeasure, measure, TraceMeasure::kDivergence,                       \
                  .help = "The paper's divergence, total variation, or Kullback-Leibler", \
                  .choices = "divergence|tv|kl", .serves = "models")

struct ExactProgress {
  double low;
  double high;
  std::uint64_t histories;
};

struct ExactOptions {
  TRACEGAP_HORIZON_OPTION;
  TRACEGAP_GAMMA_OPTION;
  /// Bounds that are 1e-12 apart always suffice.
  TRACEGAP_OPTION(double, tolerance, 1e-6, .help = "Stop when the bounds are this share apart",
                  .range = from(0).to(1), .serves = "models");
  TRACEGAP_OPTION(double, time_limit, 60, .help = "Then give the bounds so far", .range = above(0),
                  .unit = Unit::kSeconds);
  TRACEGAP_OPTION_GROUP(Matching, matching);
  TRACEGAP_THREADS_OPTION;
  TRACEGAP_MAX_MEMORY_OPTION;
  /// Called on the calling thread, many times a second. Returning false ends the run early.
  std::function<bool(const ExactProgress&)> on_progress{};
  TRACEGAP_MEASURE_OPTION;
};

/// What a step adds to the Kullback-Leibler divergence in the long run.
struct KlRate {
  double value;
  /// Both are `value` unless it was sampled. They then make a 99% interval.
  double low;
  double high;
  bool sampled;
};

struct Bounds {
  using Stop = tracegap::Stop;

  Verdict verdict = Verdict::kUndetected;
  /// The value of `policy`.
  double divergence = 0;
  /// The divergence lies between these, however the run stopped.
  double low = 0;
  double high = 2;
  /// Present when the verdict is `kDifferent`.
  std::optional<Witness> witness;
  Policy policy;
  Stop stopped = Stop::kTolerance;
  /// The pairs of beliefs that were expanded.
  std::uint64_t histories = 0;
  /// The most by which a PSR's prediction was moved to make it a probability.
  double clipped = 0;
  double seconds = 0;
  std::vector<std::string> notes;
  /// Whether the verdict rests on exact arithmetic: the witness was confirmed from the models' own
  /// numbers, or every trace within the horizon has exactly the same probability in both.
  bool proved = false;
  /// False if the run was cut short before it had found a difference or ruled one out. The verdict
  /// is then `kUndecided`, and `shortfall` says why.
  bool decided = true;
  /// With `TraceMeasure::kKullbackLeibler`, for systems with one action.
  std::optional<KlRate> kl_rate{};
  std::string shortfall{};
  /// As in `Comparison`.
  bool rewards_left_out = false;
};

/// Bounds the divergence. Throws `Error` if the options or the models' symbols do not fit.
Bounds exact(const Model& first, const Model& second, const ExactOptions& options = {});

struct EquivOptions {
  TRACEGAP_OPTION(double, rtol, 1e-9,
                  .help = "A trace's probabilities are equal within this share of their sum",
                  .range = from(1e-13).below(0.5));
  TRACEGAP_OPTION_GROUP(Matching, matching);
  TRACEGAP_MAX_MEMORY_OPTION;
  /// Called on the calling thread, many times a second. It may throw to end the run.
  std::function<void()> on_progress{};
};

struct Equivalence {
  /// `kDifferent` or `kEquivalent`.
  Verdict verdict = Verdict::kEquivalent;
  /// A shortest one. A PSR's probabilities in it are not clipped.
  std::optional<Witness> witness;
  /// How far apart the witness's whole trace's probabilities are, as a share of their sum. With no
  /// witness, the most for any trace that was checked.
  double relative_difference = 0;
  /// The traces that were checked. It is 0 where the models' states could be matched instead.
  std::uint64_t traces = 0;
  double seconds = 0;
  std::vector<std::string> notes;
  /// Whether the verdict rests on exact arithmetic, as `kDifferent` always does. Without it,
  /// `kEquivalent` means that the models agree up to the rounding of their entries, as far as was
  /// checked.
  bool proved = false;
  /// Where that was by traces: all up to the first length were checked, and some up to the second.
  std::uint32_t complete_length = 0;
  std::uint32_t longest_trace = 0;
  /// As in `Comparison`.
  bool rewards_left_out = false;
};

/// Decides whether any test separates the models. Throws `Error` as `exact` does, and if it would
/// pass `max_memory`.
Equivalence equiv(const Model& first, const Model& second, const EquivOptions& options = {});

}  // namespace tracegap
