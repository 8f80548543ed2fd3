// One pass over the histories that two sides have in common.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "host/methods/recorded/exact_tests.hpp"
#include "host/methods/recorded/forecaster.hpp"
#include "host/methods/recorded/support.hpp"
#include "host/stats/ledger.hpp"

namespace tracegap::recorded {

/// Among a history's actions, that of an episode whose record stops there.
inline constexpr u32 kStop = ~u32{0};

/// A model's side has no episodes, and has the forecaster.
struct Sides {
  const TokenEncoding& encoding;
  std::array<const Episodes*, 2> episodes;
  Forecaster* forecaster = nullptr;
  /// Of each episode, those that are read.
  u32 levels = ~u32{0};

  [[nodiscard]] std::optional<u32> model_side() const {
    if (forecaster == nullptr) return std::nullopt;
    return episodes[0] == nullptr ? 0 : 1;
  }
  [[nodiscard]] u32 size(u32 side) const {
    return episodes[side] != nullptr ? episodes[side]->size() : 0;
  }
  [[nodiscard]] bool is_recorded(u32 side) const {
    return episodes[side] != nullptr && !episodes[side]->is_played();
  }
  [[nodiscard]] Move move(u32 side, u32 episode, u32 level) const {
    return level < episodes[side]->length(episode) ? episodes[side]->at(episode, level)
                                                   : Move{kStop, 0};
  }
};

struct WalkResult {
  Support support;
  /// Its p-value is one to hold against the whole run's alpha.
  BetResult systems{};
  /// Of how two recordings choose actions, and stop.
  BetResult actions{};
  BetResult stops{};
  std::array<u64, 2> steps{};
  std::array<u64, 2> steps_compared{};
  /// The greatest share of a recording's steps that was compared; and the lesser of that and the
  /// share of its episodes that were compared to their ends.
  double share_compared = 0;
  double least_share = 0;
  u64 histories = 0;
  u32 depth = 0;
  /// Whether a gross difference at the steps compared would have been found.
  bool could_have_found = false;
  bool is_cut_short = false;
  /// Of two recordings with no actions; and the test of their traits, if that gave the p-value.
  CaseSample cases{};
  std::optional<TraitTest> traits{};
};

/// If it is told to stop, its bets so far hold.
WalkResult walk(const Sides& sides, const RecordedSettings& settings, const stats::Ledger& alpha,
                const std::function<bool()>& goes_on);

}  // namespace tracegap::recorded
