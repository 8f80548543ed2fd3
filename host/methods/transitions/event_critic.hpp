#pragma once

#include <array>
#include <span>
#include <unordered_map>
#include <vector>

#include "host/methods/transitions/features.hpp"

namespace tracegap::transitions {

/// Counts exact events, such as "this state and action led to that one" or "it was cut off at step
/// 200": in how many pairs each side showed more of them. A rare event that only one side has is
/// backed after a handful of pairs.
class EventCritic {
 public:
  /// From all events that lean one way, and from only those that chance can hardly explain.
  using Gaps = std::array<double, 2>;

  EventCritic(std::size_t fields, std::size_t most_events)
      : most_events_(most_events), earned_(fields) {}

  /// Scores a pair, first episode less second, and only then learns from it.
  Gaps gaps_and_learn(const Described& pairs, std::size_t pair, const Features& features);
  /// Adds to each field what it has contributed to the gaps.
  void blame(std::span<double> by_field) const;

 private:
  enum Family : std::uint8_t {
    kResidual,
    kValue,
    kChange,
    kEndingTime,
    kRewardTime,
    kPayment,
    kSymbolTime,
    kMove,
    kMovePayment,
    kTwoMoves,
    kPartMove,
    kPartPayment,
    kFamilies
  };
  struct Event {
    std::array<u32, 2> wins{};
    /// The Bayes factor for its having a side, against a fair coin.
    float factor = 1;
    /// In the pair at hand: the first episode's count less the second's.
    int lead = 0;
    u32 field = 0;
    Family family = kResidual;
    bool is_listed = false;
  };

  void count(Family family, u32 field, u64 key, int sign);
  void count_events(const Transition& transition, const float* row, int sign,
                    const Features& features);
  void count_field(const Transition& transition, const float* row, u32 field, int sign,
                   const Features& features);
  /// The events of a discrete observation, or of parts of it, with what followed.
  void count_moves(const Transition& transition, u64 payment, bool pays, int sign,
                   const Features& features);
  void forget_rarest();

  std::size_t most_events_;
  std::unordered_map<u64, Event> events_;
  std::array<double, kFamilies> family_sizes_{};
  std::vector<Event*> listed_;
  u64 last_reward_ = 0;
  std::vector<double> earned_;
};

}  // namespace tracegap::transitions
