// The test of a log: bets on what follows each history. docs/logs.md says why they are fair.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "host/core/hashing.hpp"
#include "host/methods/recorded/encoding.hpp"
#include "host/stats/mixture.hpp"
#include "host/stats/portfolio.hpp"
#include "host/stats/tally.hpp"

namespace tracegap::recorded {

/// A history, given as an episode that has it and its length; and one thing that can follow.
struct Continuation {
  u32 side = 0;
  u32 episode = 0;
  u32 level = 0;
  u64 outcome = 0;
};

/// How often each side showed something. Against a model, the log's count and the model's chance.
using SideCounts = std::array<double, 2>;

struct OutcomeCounts {
  u64 outcome;
  SideCounts shown;
};

inline constexpr std::size_t kSymbolsInASet = 64;

/// Hashes of what a history may have in common with others.
struct HistoryContext {
  u64 observation = 0;
  u64 step = 0;
  u64 two_steps = 0;
  /// A bit for each observation so far.
  u64 seen_set = 0;

  /// Of the next action: alone, and with the last observation, the last two steps and the set.
  [[nodiscard]] std::array<u64, 4> keys(u32 action) const {
    return {hashed(0, action), hashed(observation, action), hashed(two_steps, action),
            hashed(hashed(0, seen_set), action)};
  }
  [[nodiscard]] HistoryContext after(Move move) const {
    const u64 seen = hashed(1, move.seen);
    return {seen, hashed(seen, move.action), hashed(step, hashed(seen, move.action)),
            seen_set | u64{1} << move.seen % kSymbolsInASet};
  }
};

/// What equal systems imply of the counts after one history and action.
struct NullLaw {
  stats::Tally (*tally)(SideCounts part, SideCounts whole);
  /// How common an outcome is, from what is known before it is bet on.
  double (*frequency)(SideCounts part);
  /// The frequencies up to which outcomes are pooled as rare.
  std::array<double, 4> rare;
  bool frequencies_are_chances;
  /// By how much the log-odds may be off.
  double drift = 0;
};

/// Given the two sides' counts together, the first side's are hypergeometric.
inline constexpr NullLaw kTwoSampleLaw{
    [](SideCounts part, SideCounts whole) {
      return stats::Tally::of_shares(part[0], part[0] + part[1], whole[0], whole[0] + whole[1]);
    },
    [](SideCounts part) { return part[0] + part[1]; },
    {1, 4, 16, 64},
    false};

struct BetResult {
  struct Winner {
    /// The clearest case of what it bet on.
    Continuation example;
    /// Its part of its family's wealth at the start, and the log of what it now holds.
    double share;
    double log_wealth;
    stats::Bet family = stats::Bet::kLogHistories;
    stats::Tally tally{};
  };

  double p_value = 1;
  std::vector<Details::Bet> families{};
  /// The best single bet, and then the best of the other sign.
  std::vector<Winner> winners{};
  bool is_memory_limited = false;
};

/// What a family of bets on sizes orders an outcome by: its reward, or the number that it spells.
double size_of(stats::Bet bet, u64 outcome, std::span<const double> numbers);

/// What the recordings have, by which more families can pool their histories.
struct Poolings {
  bool sets = false;
  bool actions = false;
  bool rewards = false;
  /// What each observation spells, if they are numbers.
  std::span<const double> numbers{};
};

/// Each family of bets pools the histories by one context. Half of its wealth bets on one group
/// each, and half on all groups at once.
class HistoryBets {
 public:
  HistoryBets(const NullLaw& law, u64 max_bytes, Poolings poolings = {});

  /// Each history is bet on once, and after those that it extends. The order of the histories,
  /// and of the outcomes, must not tell which side showed what. `share` is the history's part of
  /// all episodes. It is 0 for the counts of many histories with the same context and chances.
  void bet(const HistoryContext& context, u32 action, std::span<const OutcomeCounts> outcomes,
           Continuation at, double share);
  /// Equal systems cannot show this.
  void refute(const Continuation& impossible);
  /// Against exact chances, it may be asked at any time, and the bets then go on.
  BetResult conclude();
  /// Of one outcome in one of the context's `keys`.
  [[nodiscard]] stats::Tally tally_of(stats::Bet bet, u64 key, u64 outcome) const;

 private:
  static constexpr std::array kSpreadStakes{0.1, 0.3, 1.0, 3.0};

  /// One outcome, at all the histories of one context.
  struct Group {
    Group() = default;
    Group(const stats::Tally& tally, const Continuation& at, double weight);
    Group& operator+=(const Group& other);

    stats::Tally alone;
    /// Given the outcomes before it, so that the wealths of several groups may be multiplied.
    stats::Tally in_turn;
    /// The clearest shortfall and the clearest excess, with their squared z-scores.
    std::array<Continuation, 2> examples;
    std::array<double, 2> surprises{};
  };

  struct Wealth {
    stats::Mixture singles;
    std::array<double, kSpreadStakes.size()> log_spread{};
  };

  struct Family : Wealth {
    bool is_enrolled = false;
    absl::flat_hash_map<u64, u32> ranks;
    std::vector<Group> groups;
  };

  Family& family(stats::Bet bet) { return families_[static_cast<std::size_t>(bet)]; }
  /// Returns whether the group is new.
  bool pool(stats::Bet bet, u64 key, const Group& group);
  void bet_on_one(Family& family, const Group& group, double share);
  void bet_on_all(Family& family, const stats::Tally& in_turn) const;
  void bet_on_sizes(stats::Bet bet, u64 key, std::span<const OutcomeCounts> outcomes,
                    SideCounts whole, Continuation at);
  void bet_on_absences();
  BetResult settle();

  NullLaw law_;
  std::size_t most_groups_;
  std::span<const double> numbers_;
  /// Scratch, for `bet_on_sizes`.
  std::vector<std::pair<double, const OutcomeCounts*>> by_size_;
  std::array<Family, stats::kBetNames.size()> families_;
  /// The set and the outcome of each group of `kLogSets`.
  std::vector<std::pair<u64, u64>> sets_;
  /// For a shortfall, and for an excess.
  std::array<std::optional<BetResult::Winner>, 2> winners_;
  std::optional<Continuation> impossible_;
  BetResult result_;
};

}  // namespace tracegap::recorded
