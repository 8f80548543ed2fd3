#pragma once

#include <optional>
#include <vector>

#include "host/methods/recorded/forecaster.hpp"
#include "host/methods/recorded/recent.hpp"

namespace tracegap::recorded {

/// Holds episodes against a model one by one, once their histories have parted. Beliefs often come
/// again, so the steps from one belief in one context are predicted once, and bet on together.
class Loners {
 public:
  /// Both must outlive this.
  Loners(Forecaster& forecaster, Gamblers& gamblers, const TokenEncoding& terms, u64 max_bytes)
      : forecaster_(forecaster), gamblers_(gamblers), terms_(terms), max_bytes_(max_bytes) {}

  void begin(const Belief& belief, Recent recent);
  /// Returns false if the model forbids it.
  bool step(Move move, const Place& place);
  /// Makes the bets on the steps so far.
  void settle();

  /// The entries of beliefs that it has worked out, to be taken and zeroed.
  u64 work = 0;

 private:
  static constexpr u32 kUnknown = ~u32{0};

  struct Known {
    Belief belief;
    u64 hash;
  };

  /// A belief, a context and an action.
  struct Situation {
    Contexts contexts;
    Place example;
    /// Among the columns and the successors.
    u32 first;
    u32 count;
  };

  u32 intern(const Belief& belief);

  Forecaster& forecaster_;
  Gamblers& gamblers_;
  const TokenEncoding& terms_;
  u64 max_bytes_;
  u64 bytes_ = 0;
  KeyIndex belief_index_;
  std::vector<Known> beliefs_;
  KeyIndex situation_index_;
  std::vector<Situation> situations_;
  std::vector<Column> columns_;
  std::vector<u32> successors_;
  u32 belief_ = 0;
  Recent recent_;
  Belief next_;
};

}  // namespace tracegap::recorded
