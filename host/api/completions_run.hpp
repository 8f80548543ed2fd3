// What the tests of a language model's completions share: drawing them, the budgets, the verdict.
#pragma once

#include "host/api/runs.hpp"
#include "host/methods/tokens/scored_test.hpp"

namespace tracegap::tokens {

using Stores = std::array<std::optional<recorded::EpisodeStore>, 2>;

inline constexpr u64 kFirstCompletions = 8;
inline constexpr u64 kMostCompletionsAtOnce = 256;

struct CompletionsRun {
  /// Opens the sides that `opened` lacks. The job and the context must outlive this.
  CompletionsRun(const PairJob& job, Stores opened, RunContext& its_context);

  [[nodiscard]] recorded::EpisodeStore& store_of(u32 side);
  [[nodiscard]] bool grows(u32 side) const { return systems[side]->sampler() != nullptr; }
  /// What has been drawn is worth testing, even past the time limit.
  [[nodiscard]] std::function<bool()> until_interrupted() const {
    return [this] { return context.goes_on() || !context.interrupted(); };
  }
  /// Returns false if a budget has run out.
  bool may_go_on();
  /// Draws up to so many, or as many as are likely to fit the budgets. What was drawn before a
  /// failure still counts.
  void draw(recorded::EpisodeStore& store, u64 wanted);
  void judge_size(double within);
  Comparison concluded() &&;

  std::array<const AnySystem*, 2> systems;
  const CompareOptions& options;
  TokenSettings settings;
  bool has_budget;
  std::size_t horizon = options.horizon.value_or(~u32{0});
  Stores stores;
  RunContext& context;
  /// Why it may not pass, if it may not.
  std::string doubt;
  std::optional<std::string> failure;
  TokenComparison found;
  Comparison result;
};

/// Each fills in the run's `result`, `found` and `doubt`. The reference is a scorer's side.
void test_against(u32 reference, CompletionsRun& run);
void test_samples(CompletionsRun& run);

}  // namespace tracegap::tokens
