#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tracegap/model.hpp"
#include "tracegap/policy.hpp"

namespace tracegap {

enum class Match { kNames, kIndex };
enum class Device { kAuto, kCpu, kCuda };

/// How two systems' actions and observations are put side by side.
struct Matching {
  Match match = Match::kNames;
  /// Use only the actions that both have, instead of refusing different sets.
  bool common_actions = false;
  /// Make the reward part of the observation.
  bool observe_rewards = false;
  /// Tell only these observations apart, and pool the rest. Empty means all.
  std::vector<std::string> observations{};
};

struct Progress {
  std::uint64_t episodes;
  double p_value;
  bool evaluating;
};

struct CompareOptions {
  /// The most actions in a test.
  std::uint32_t horizon = 10;
  /// The discount, above 0 and at most 1.
  double gamma = 0.95;
  /// The whole budget. An episode is four processes, two of each system.
  std::uint64_t episodes = 1'000'000;
  /// The chance of calling equivalent systems different, and of an interval that misses.
  double alpha = 0.01;
  std::uint64_t seed = 0;
  /// Stop as soon as the systems are found different.
  bool early_stop = false;
  Matching matching{};

  Device device = Device::kAuto;
  /// 0 uses every core. Like the device, it has no effect on the answer.
  unsigned threads = 0;
  /// In bytes. The tree of histories stops growing in time to stay below it.
  std::uint64_t max_memory = std::uint64_t{1} << 30;

  /// Called on the calling thread, many times a second. Returning false ends the run early.
  std::function<bool(const Progress&)> on_progress{};
};

/// Only `equiv` can say `kEquivalent`.
enum class Verdict { kUndetected, kDifferent, kEquivalent };

/// The value of the learned policy, measured on episodes that had no part in learning it.
struct Estimate {
  double divergence;
  /// A lower confidence bound on the divergence.
  double low;
  /// Bounds the value of this policy only. A better one may exist.
  double high;
};

struct Step {
  /// Empty for the observation at reset.
  std::string action;
  std::string observation;

  bool operator==(const Step&) const = default;
};

/// A test, and each system's probability of its last observation given all that came before.
struct Witness {
  std::vector<Step> trace;
  double p_first;
  double p_second;
};

/// How far the run looked.
struct Search {
  /// The histories in the tree.
  std::size_t histories;
  /// The longest test that both systems were put through.
  std::uint32_t depth;
  /// With confidence 1 - alpha, no observation's probability at the first step differs by more.
  double first_step_bound;
  /// Whether `max_memory` kept the tree from growing.
  bool memory_limited;
};

struct Comparison {
  Verdict verdict = Verdict::kUndetected;
  /// Valid whenever and however the run stopped.
  double p_value = 1;
  /// Empty if the run ended before its evaluation did.
  std::optional<Estimate> estimate;
  /// Present when the verdict is `kDifferent`.
  std::optional<Witness> witness;
  Policy policy;
  Search search{};

  std::uint64_t episodes = 0;
  /// The transitions that were drawn and counted.
  std::uint64_t process_steps = 0;
  bool interrupted = false;
  /// The most by which a PSR's prediction was moved to make it a probability.
  double clipped = 0;
  /// `kCpu` or `kCuda`.
  Device device = Device::kCpu;
  /// The hardware, and why it was chosen.
  std::string device_detail;
  double seconds = 0;
  /// What a person should know about how the systems were matched or run.
  std::vector<std::string> notes;
};

/// Estimates the divergence between two models by simulation. The same models and options give the
/// same answer on every device. Throws `Error` if the options or the models' symbols do not fit.
Comparison compare(const Model& first, const Model& second, const CompareOptions& options = {});

}  // namespace tracegap
