#pragma once

#include <memory>
#include <random>
#include <unordered_map>

#include "host/methods/recorded/episodes.hpp"
#include "host/methods/recorded/time_limits.hpp"
#include "host/systems/live/recorder.hpp"

namespace tracegap::recorded {

/// A simulator beside a log, which says what it is to do. All ways of playing it throw `Abandoned`
/// if the run stops.
class Runner : public live::SteppedSystem {
 public:
  /// The encoding and the context must outlive this.
  Runner(std::shared_ptr<Simulator> simulator, TokenEncoding& encoding, u64 seed,
         RunContext& context)
      : SteppedSystem(std::move(simulator), context, hashed(seed, 0), encoding.reset_step,
                      encoding.own_actions),
        encoding_(encoding),
        random_(seed) {}

  /// Plays episodes that stay within the log's histories. Each takes the action of a random logged
  /// episode that has its history so far, and stops where there is none. The encoding must not be
  /// reading rewards.
  void follow(const Episodes& log, u32 count, u32 levels, Episodes& played);
  /// Plays about as many episodes as the log has, within so many steps. Each action is that of a
  /// random logged step that came after the same observation. Nor may this read rewards.
  void imitate(const Episodes& log, u64 steps, u32 levels, Episodes& played);
  /// Plays this side of each pair, with the actions of the other.
  void replay(std::span<live::EpisodePair> pairs, u32 side, live::Recorder& recorder);

  /// Throws `Error` if it has shown only symbols that the log lacks, which are likely misspelled.
  void require_common_symbols() const;
  /// Of all that it has played.
  [[nodiscard]] const Truncations& truncations() const { return truncations_; }

 private:
  /// The action after an episode's moves so far, or none to stop it.
  using Choose = std::function<std::optional<u32>(const live::TimeStep&, std::span<const Move>)>;

  void play(u32 episodes, const live::Sink& sink);
  void play(u32 count, const Choose& choose, Episodes& played);
  u32 symbol_of(const live::TimeStep& step);
  void sort(const Episodes& log, u32 levels);

  TokenEncoding& encoding_;
  std::mt19937_64 random_;
  /// By the simulator's own number.
  std::unordered_map<u64, u32> symbols_;
  /// The logged episodes, so that those with one history are a range.
  std::vector<u32> sorted_;
  Truncations truncations_;
};

}  // namespace tracegap::recorded
