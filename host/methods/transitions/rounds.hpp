#pragma once

#include <vector>

#include "host/methods/transitions/settings.hpp"
#include "host/methods/transitions/tester_search.hpp"
#include "host/systems/live/player.hpp"

namespace tracegap::transitions {

/// Of both sides together, in one round.
u32 most_steps_in_memory(const live::RowLayout& layout, u64 max_bytes);

/// Plays the critic's own pairs, a round at a time. Every length is set before its round, so that a
/// budget ends between pairs, and never cuts one for what happened in it.
class Rounds {
 public:
  /// All but the agent, which may be empty, must outlive this.
  Rounds(live::LiveSystems& systems, live::Recorder& recorder, const CriticSettings& settings,
         Agent agent, bool has_testers);

  /// Empty if nothing more fits the budget, or the systems have stopped.
  std::vector<EpisodePair> play(u64 most_pairs);

  /// From now on no tester is longer than this.
  void limit_testers(u32 length) { testers_limit_ = length; }

  [[nodiscard]] TesterSearch& search() { return search_; }
  [[nodiscard]] u64 steps() const { return agent_.steps + testers_.steps; }
  /// The settings', or what fits the memory.
  [[nodiscard]] u32 episode_limit() const;
  /// Whether the longest episode was stopped by its allowed length, and not by its own end.
  [[nodiscard]] bool cuts_longest() const { return cuts_longest_; }

 private:
  struct Spent {
    u64 steps = 0;
    u64 pairs = 0;
    u64 rounds = 0;
  };

  [[nodiscard]] double steps_wanted() const;
  /// The most that a round may take if all its episodes run to their full length.
  [[nodiscard]] u64 room() const;
  [[nodiscard]] u32 longest_allowed() const;
  std::vector<EpisodePair> play_testers(u64 most_pairs);
  std::vector<EpisodePair> play_agent(u64 most_pairs);

  live::LiveSystems& systems_;
  const live::Recorder& recorder_;
  const CriticSettings& settings_;
  Agent given_agent_;
  bool has_testers_;
  live::Player player_;
  TesterSearch search_;
  Spent agent_;
  Spent testers_;
  u32 testers_limit_ = ~u32{0};
  u32 longest_ = 0;
  u32 agent_length_ = 0;
  bool cuts_longest_ = false;
};

}  // namespace tracegap::transitions
