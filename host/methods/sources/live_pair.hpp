#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "host/methods/tree/system_pair.hpp"
#include "host/systems/live/concurrent_test.hpp"
#include "host/systems/live/live_systems.hpp"
#include "host/systems/policy/controller.hpp"
#include "kernels/cpu/novel_log.hpp"

namespace tracegap::live {

/// Live systems as a source of counts. Each process is an episode of its own, from a reset.
class LivePair final : public SystemPair {
 public:
  /// All must outlive the pair. The controller is the one that a scripted tree follows.
  LivePair(LiveSystems& systems, u64 seed, ConcurrentTest* critic = nullptr,
           const Controller* controller = nullptr)
      : systems_(systems), seed_(seed), critic_(critic), controller_(controller) {}

  /// With the critic's own, at two pairs to an episode.
  [[nodiscard]] u64 episodes() const { return pairs_ / 2; }
  /// Episodes that were played elsewhere, which the next rounds go without.
  void charge(u64 episodes) {
    pairs_ += 2 * episodes;
    owed_ += episodes;
  }

  /// Whether it will play no more: the systems have stopped, or the steps or the symbols ran out.
  [[nodiscard]] bool is_spent() const { return systems_.stopped() || out_of_steps_ || overflow_; }
  /// Why the observations are too many for the tree, if they are.
  [[nodiscard]] const std::optional<std::string>& overflow() const { return overflow_; }
  /// Whether the tree has left off before an episode's end, in the latest round.
  [[nodiscard]] bool cuts_episodes() const { return cuts_episodes_; }

  /// Gives a process's action at a step. The reset is step 0, and takes none.
  using Choose = std::function<u32(u32 process, u32 step)>;
  /// Takes what a process saw, and returns whether it is to go on.
  using See = std::function<bool(u32 process, u32 step, u32 observation)>;
  /// Runs processes of one side, unless the pair is spent or now becomes so.
  void play(u32 side, u32 processes, const Choose& choose, const See& see);

  [[nodiscard]] const Alphabet& alphabet() const override { return systems_.alphabet(); }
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

  void walk_tree(u32 side, u64 first_episode, u32 episodes);
  /// Runs both sides, and shows the critic. A process's number is its pair's.
  void play_pairs(u32 pairs, const std::function<void(u32 side)>& play_side);

  LiveSystems& systems_;
  u64 seed_;
  ConcurrentTest* critic_;
  const Controller* controller_;
  Recorder* recorder_ = nullptr;
  std::vector<EpisodePair> recorded_;

  kernels::TreeView tree_{};
  u64 levels_ = 1;
  kernels::Counts counts_;
  kernels::NovelLog novel_;
  u64 pairs_ = 0;
  u64 critic_pairs_ = 0;
  u64 owed_ = 0;
  bool out_of_steps_ = false;
  bool cuts_episodes_ = false;
  std::optional<std::string> overflow_;
};

}  // namespace tracegap::live
