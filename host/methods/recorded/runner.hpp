#pragma once

#include <memory>
#include <random>
#include <unordered_map>

#include "host/core/run_context.hpp"
#include "host/methods/recorded/episodes.hpp"

namespace tracegap::recorded {

/// A simulator beside a recording, whose observations are read in the shared terms.
class Runner {
 public:
  /// The terms and the context must outlive this.
  Runner(std::shared_ptr<Simulator> simulator, TokenEncoding& terms, u64 seed, RunContext& context);

  [[nodiscard]] Simulator& simulator() const { return *simulator_; }
  [[nodiscard]] const Simulator::Description& description() const { return description_; }
  u32 symbol_of(const Sighting& sighting);

  /// Plays episodes that stay within the log's histories. Each takes the action of a random logged
  /// episode that has its history so far, and stops where there is none. The terms must not be
  /// reading rewards.
  void follow(const Episodes& log, u32 count, u32 levels, Episodes& played);

  /// Throws `Error` if it has shown only symbols that the log lacks, which are likely misspelled.
  void require_common_symbols() const;

  /// Counts a step of so many episodes. Throws `Abandoned` if the run has stopped.
  void charge(u64 episodes);
  [[nodiscard]] u64 steps() const { return context_.steps; }

  void note_reward(double reward) { has_paid_ = has_paid_ || reward != 0; }
  [[nodiscard]] bool states_rewards() const {
    return has_paid_ || simulator_->describe().has_rewards;
  }

 private:
  /// The logged episodes that an episode has matched so far: a range of `sorted_`.
  struct Lane {
    std::span<const u32> matches;
    std::vector<Move> moves;
    std::vector<double> rewards{};
    u32 action = 0;
  };

  void sort(const Episodes& log, u32 levels);
  void record(const Episodes& log, const Sighting& sighting, Lane& lane);
  /// Returns the simulator's own action, or that of an idle episode.
  u32 choose(const Episodes& log, u32 levels, Lane& lane);

  std::shared_ptr<Simulator> simulator_;
  Simulator::Description description_;
  TokenEncoding& terms_;
  RunContext& context_;
  bool has_paid_ = false;
  std::mt19937_64 random_;
  std::unordered_map<u64, u32> symbols_;
  std::vector<u32> sorted_;
};

}  // namespace tracegap::recorded
