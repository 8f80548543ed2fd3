// One comparison as it was asked for, and the settings that each method gets from that.
#pragma once

#include <optional>

#include "host/methods/recorded/settings.hpp"
#include "host/methods/tree/settings.hpp"
#include "tracegap/diff.hpp"

namespace tracegap {

/// For a run without the tree that no other budget ends.
inline constexpr u64 kDefaultSteps = 1'000'000;

struct Request {
  CompareOptions options;
  /// For `evaluate`: the only tester is this policy, or else the options' agent.
  const GivenPolicy* policy = nullptr;
  bool agent_only = false;
  /// For `diff`.
  const Narrowing* narrowing = nullptr;
  /// For `refine`, whose `horizon` is only that of the divergence.
  bool tests_whole_episodes = false;

  [[nodiscard]] bool has_budget() const {
    return options.episodes || options.steps || options.time_limit;
  }
  /// As good as no limit where another budget takes its place.
  [[nodiscard]] u64 most_episodes() const;
  [[nodiscard]] std::optional<u32> episode_limit() const {
    return tests_whole_episodes ? std::nullopt : options.horizon;
  }

  [[nodiscard]] TreeSettings tree_settings() const;
  [[nodiscard]] transitions::CriticSettings critic_settings() const;
  [[nodiscard]] recorded::RecordedSettings recorded_settings() const;
};

Request request_for(const DiffOptions& options);

struct PairJob : Request {
  AnySystem first;
  AnySystem second;

  [[nodiscard]] bool both_can(Ability ability) const {
    return first.can(ability) && second.can(ability);
  }
};

/// Plans its methods, and runs them. Throws `SimulatorError` or `Error`.
Comparison run_job(const PairJob& job);

}  // namespace tracegap
