#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "host/base/stopwatch.hpp"
#include "host/live/observation_encoder.hpp"
#include "host/model/symbol_match.hpp"
#include "host/tree/system_pair.hpp"
#include "kernels/cpu/novel_log.hpp"

namespace tracegap::live {

/// Two systems that are run step by step. Each process is an episode of its own, from a reset.
class LivePair final : public SystemPair {
 public:
  /// All must outlive the pair. `keep_going` is asked now and then, with the episodes so far.
  /// Throws `Error` if the actions do not match.
  LivePair(const AnySystem& first, const AnySystem& second, const CompareOptions& options,
           std::function<bool(u64 episodes)> keep_going);

  /// Why it stopped, unless that was asked for.
  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }
  [[nodiscard]] bool stopped() const { return stopped_; }
  /// The episodes that were asked for after it had stopped.
  [[nodiscard]] u64 skipped() const { return skipped_; }
  [[nodiscard]] const MatchedActions& actions() const { return actions_; }
  [[nodiscard]] const ObservationEncoder& encoder() const { return encoder_; }
  [[nodiscard]] std::vector<std::string> notes() const;

  /// Gives a process's action at a step. The reset is step 0, and takes none.
  using Choose = std::function<u32(u32 process, u32 step)>;
  /// Takes what a process saw, and returns whether it is to go on.
  using See = std::function<bool(u32 process, u32 step, u32 observation)>;
  /// Runs processes of one side, unless the pair has stopped or now stops.
  void play(u32 side, u32 processes, const Choose& choose, const See& see);

  [[nodiscard]] const Alphabet& alphabet() const override { return alphabet_; }
  [[nodiscard]] TreeSpec tree_spec(u32 horizon, u64 max_bytes) const override;
  std::unique_ptr<Lockstep> start_lockstep(u64 first_episode, u32 episodes,
                                           std::span<const u32> planned) override;
  [[nodiscard]] u32 lockstep_steps(const TreeShape& tree) const override;
  [[nodiscard]] std::optional<ChancePair> chances_after(std::span<const IndexedStep> /*history*/,
                                                        u32 /*action*/) const override {
    return std::nullopt;
  }

 private:
  void freeze(const Tree& tree, const Round& round) override;
  void run(u64 first, u64 count) override;
  const kernels::Counts& collect() override;
  [[nodiscard]] u64 steps_per_launch() const override;

  void play_batch(u32 side, u32 first, u32 count, const Choose& choose, const See& see);
  void walk_tree(u32 side, u64 first_episode, u32 episodes);

  u64 seed_;
  std::function<bool(u64)> keep_going_;
  std::array<EpisodeBatch, 2> sides_;
  std::array<u32, 2> batches_{};
  std::vector<std::string> notes_;
  MatchedActions actions_;
  Alphabet alphabet_;
  ObservationEncoder encoder_;
  std::vector<u32> taken_;

  kernels::TreeView tree_{};
  kernels::Counts counts_;
  kernels::NovelLog novel_;
  u64 episodes_ = 0;
  u64 skipped_ = 0;
  Stopwatch since_asked_;
  bool stopped_ = false;
  std::optional<std::string> failure_;
};

}  // namespace tracegap::live
