// One pass over two sides' histories, a level at a time.
#pragma once

#include <array>
#include <optional>

#include "host/methods/recorded/episodes.hpp"
#include "host/methods/recorded/forecaster.hpp"
#include "host/methods/recorded/gamblers.hpp"
#include "host/methods/recorded/support.hpp"

namespace tracegap::recorded {

/// A model's side has no episodes, and has the forecaster.
struct Sides {
  const TokenEncoding& terms;
  std::array<const Episodes*, 2> episodes;
  Forecaster* forecaster;

  [[nodiscard]] std::optional<u32> model_side() const {
    if (forecaster == nullptr) return std::nullopt;
    return episodes[0] == nullptr ? 0 : 1;
  }
};

/// Among a history's actions, that of an episode whose record stops there.
inline constexpr u32 kStop = ~u32{0};

struct WalkPlan {
  /// The levels that are bet on, and those of them that the divergence counts.
  u32 levels;
  u32 valued_levels;
  double gamma;
  u64 max_bytes;
  /// Whether to test how the two sides choose actions and stop.
  bool tests_habits;
};

struct Walked {
  Gamblers systems;
  Gamblers actions;
  Gamblers stops;
  Support support;
  std::array<u64, 2> steps_compared{};
  /// The episodes of two recordings that were compared up to their last level.
  std::array<u64, 2> ends_compared{};
  /// The log wealth that a gross difference at the steps compared would have won.
  double gross_evidence = 0;
  u64 histories = 0;
  u32 depth = 0;
  bool is_cut_short = false;
};

/// If it is told to stop, its bets so far hold.
Walked walk(const Sides& sides, const WalkPlan& plan, const std::function<bool()>& goes_on);

}  // namespace tracegap::recorded
