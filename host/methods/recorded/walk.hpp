// One pass over the histories that two sides have in common.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "host/methods/recorded/forecaster.hpp"
#include "host/methods/recorded/support.hpp"

namespace tracegap::recorded {

/// Among a history's actions, that of an episode whose record stops there.
inline constexpr u32 kStop = ~u32{0};

/// A model's side has no episodes, and has the forecaster.
struct Sides {
  const TokenEncoding& encoding;
  std::array<const Episodes*, 2> episodes;
  Forecaster* forecaster;

  [[nodiscard]] std::optional<u32> model_side() const {
    if (forecaster == nullptr) return std::nullopt;
    return episodes[0] == nullptr ? 0 : 1;
  }
  [[nodiscard]] u32 size(u32 side) const {
    return episodes[side] != nullptr ? episodes[side]->size() : 0;
  }
  [[nodiscard]] Move move(u32 side, u32 episode, u32 level) const {
    return level < episodes[side]->length(episode) ? episodes[side]->at(episode, level)
                                                   : Move{kStop, 0};
  }
};

struct WalkPlan {
  /// The levels that are bet on, and those of them that the divergence counts.
  u32 levels;
  u32 valued_levels;
  double gamma;
  u64 max_bytes;
  /// Whether to test how the two sides choose actions and stop.
  bool tests_recording;
};

struct WalkResult {
  Support support;
  BetResult systems{};
  BetResult actions{};
  BetResult stops{};
  std::array<u64, 2> steps_compared{};
  /// The episodes that were compared up to their last level.
  std::array<u64, 2> ends_compared{};
  /// The log wealth that a gross difference at the steps compared would have won.
  double gross_evidence = 0;
  u64 histories = 0;
  u32 depth = 0;
  bool is_cut_short = false;
};

/// If it is told to stop, its bets so far hold.
WalkResult walk(const Sides& sides, const WalkPlan& plan, const std::function<bool()>& goes_on);

}  // namespace tracegap::recorded
