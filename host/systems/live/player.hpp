#pragma once

#include <optional>
#include <span>
#include <vector>

#include "host/systems/live/recorder.hpp"

namespace tracegap::live {

/// An agent sees masks and chooses actions as the first system numbers them.
Actor in_shared_terms(Actor actor, u32 length, const SteppedSystem& first);

/// Runs whole episodes on both systems, in pairs. Each returns nothing if the systems stop first,
/// since a pair that had ended by then might be one that ends sooner on one side.
class Player {
 public:
  /// Both must outlive this. A simulator is asked to roll out no more at once than fits the bytes.
  Player(LiveSystems& systems, Recorder& recorder, u64 max_bytes)
      : systems_(systems), recorder_(recorder), max_bytes_(max_bytes) {}

  /// From now on, the other side's episodes are left unplayed.
  void play_only(u32 side) { only_side_ = side; }

  std::vector<EpisodePair> play(std::span<const Tester> testers);
  std::vector<EpisodePair> play(const Agent& agent, u32 pairs, u32 length);

 private:
  /// What `make_actor` makes for a pair's episode writes a shared action's index.
  std::vector<EpisodePair> play(std::size_t count, std::span<const Tester> testers,
                                const std::function<Actor(std::size_t pair)>& make_actor);
  /// Returns how many of the first testers the simulator has run by itself.
  std::size_t hand_over(u32 side, std::span<const Tester> testers, std::span<EpisodePair> pairs);
  void record(u32 side, std::span<const Tester> testers, Trajectories& rolled,
              std::span<EpisodePair> pairs);

  LiveSystems& systems_;
  Recorder& recorder_;
  u64 max_bytes_;
  std::optional<u32> only_side_;
};

}  // namespace tracegap::live
