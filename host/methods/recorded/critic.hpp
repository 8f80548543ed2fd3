// The critic of transitions, on recorded episodes. Its bets are fair only where one policy made
// both sides' episodes, which is for the caller to establish, or where a simulator is restored.
#pragma once

#include "host/methods/recorded/collector.hpp"
#include "host/methods/recorded/settings.hpp"
#include "host/stats/ledger.hpp"

namespace tracegap::recorded {

struct CriticPlan {
  /// On both sides together. Unless the options give `steps`, it reads on until it has had pairs
  /// enough to learn from.
  u64 usual_steps;
  u64 most_pairs;
  std::optional<u32> horizon;
  stats::Ledger alpha;
  /// Whether a difference is to be held against each side's own variation.
  bool checks_independence;
  /// Beside a simulator: whether the logged actions may have followed the observations. Then a
  /// replay is fair only at the reset, and the run throws `Error` unless the simulator is restored.
  bool may_react = false;
};

struct CriticReading {
  /// For each side.
  std::array<u64, 2> steps{};
  bool could_have_found = false;
  /// Why it cannot pass, if it has won by what may be within the tolerance.
  std::string doubt{};
  /// The steps past which episodes did not fit in memory, if any were so long.
  std::optional<u32> cut_at{};
  bool varies_within_both = false;
  /// Whether it has won against a replay of actions that followed the observations.
  bool actions_react = false;
  bool can_restore = false;
  Stop stopped = Stop::kEpisodes;
};

inline constexpr const char* kReplayIsUnfair =
    "A log is compared with a simulator by replaying the logged actions, which is fair only if "
    "they "
    "did not react to observations. If they did not, give `open_loop`. Otherwise let the simulator "
    "be restored, with restore= in Python. Or record it under the same policy, and compare the two "
    "logs with `same_policy`.";

/// A side's recording, and how a sampler's grows. The side without a store is the runner's, and
/// replays the other's actions.
struct Recordings {
  std::array<std::optional<EpisodeStore>, 2>& stores;
  Runner* runner;
  Collector& collector;
  TokenEncoding& encoding;
  /// Null without a runner.
  TimeLimitTest* time_limits;
};

/// Adds the critic's answer to `result`.
CriticReading run_critic(const Recordings& recordings, const CriticPlan& plan,
                         const RecordedSettings& settings, RunContext& context, Comparison& result);

}  // namespace tracegap::recorded
