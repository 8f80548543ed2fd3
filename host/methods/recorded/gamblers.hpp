// The test of a log: bets on what follows each history. docs/logs.md says why they are fair.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "host/methods/recorded/key_index.hpp"
#include "host/stats/mixture.hpp"
#include "host/stats/portfolio.hpp"
#include "host/stats/tally.hpp"

namespace tracegap::recorded {

/// A history, as an episode that has it and its length; and one thing that can follow.
struct Place {
  u32 side = 0;
  u32 episode = 0;
  u32 level = 0;
  u64 outcome = 0;
};

/// One thing that can follow a history.
struct Column {
  u64 outcome;
  /// How often each side showed it. Against a model, the log's count and the model's chance.
  std::array<double, 2> shown;
};

inline constexpr std::size_t kSymbolsInASet = 64;

/// What histories may have in common.
struct Contexts {
  /// Hashes of the action; with it the last observation; and with it the last two steps.
  std::array<u64, 3> recent;
  /// A bit for each observation so far.
  u64 seen_set;
};

/// The clearest case of what a gambler bet on.
struct Lead {
  Place place;
  /// The gambler's part of its family's wealth at the start, and the log of what it now holds.
  double share;
  double log_wealth;
};

class Gamblers {
 public:
  /// Those that a family of its own bets on, beside the ones that every kind has.
  enum class Kind { kTwoLogs, kTwoLogsWithSets, kModel };

  /// The episodes are those of both sides together.
  Gamblers(u64 episodes, u64 max_bytes, Kind kind, std::vector<float> reward_thresholds = {});

  /// Each history is bet on once, and after those that it extends. The order of the histories,
  /// and of the columns, must not tell which side showed what. The likeliest should come first.
  void bet_on_two_logs(const Contexts& contexts, std::span<const Column> columns, Place place);
  /// The counts may instead be those of many histories with the same contexts and chances.
  void bet_on_a_model(const Contexts& contexts, std::span<const Column> columns, Place place,
                      bool is_one_history = true);

  struct Winnings {
    double p_value;
    std::vector<Details::Bet> bets;
    /// The richest gambler's, and then that of the richest who bet the other way.
    std::vector<Lead> leads;
  };
  [[nodiscard]] Winnings winnings() const;
  [[nodiscard]] bool is_memory_limited() const { return is_memory_limited_; }

 private:
  using Tally = stats::Tally;
  static constexpr std::array kSpreadStakes{0.1, 0.3, 1.0, 3.0};

  /// One outcome, at all the histories of one context.
  struct Group {
    Tally alone;
    /// Given the columns before it, so that the wealths of several groups may be multiplied.
    Tally in_turn;
    /// For a shortfall, and for an excess.
    std::array<Place, 2> clearest;
    std::array<double, 2> surprise{};

    void pool(const Group& other);
  };

  /// Half of it bets on one group each, and half on many at once, a little on each.
  struct Wealth {
    void add_single(const Tally& tally, double share, const Place& place);
    void add_single(const Group& group, double share);
    void add_spread(const Tally& tally);
    [[nodiscard]] double log_total() const;

    stats::Mixture singles;
    std::array<double, kSpreadStakes.size()> spread{};
    /// For a shortfall, and for an excess.
    std::array<std::optional<Lead>, 2> leads;
  };

  struct Family {
    KeyIndex index;
    std::vector<Group> groups;
  };

  void bet(const Contexts& contexts, const Group& cell, double share, const Place& place);
  void bet_on_unions(const Contexts& contexts, std::span<const Column> columns, Place place);
  void add(Family& family, u64 key, const Group& cell, const Place& place);
  [[nodiscard]] Wealth wealth_by_absence() const;
  [[nodiscard]] Wealth wealth_of(std::size_t family) const;

  double episodes_;
  std::size_t most_groups_;
  Kind kind_;
  std::vector<float> reward_thresholds_;
  /// Of the bets on single histories, which need not be kept.
  Wealth by_history_;
  /// By each of the recent contexts, and then these: by the chance that a model gave, by rarity,
  /// by the size of the reward, and by the set of observations so far.
  enum : std::size_t {
    kByChance = std::tuple_size_v<decltype(Contexts::recent)>,
    kByRarity,
    kByReward,
    kBySet,
    kFamilies
  };
  std::array<Family, kFamilies> families_;
  /// The set and the outcome of each group in `kBySet`.
  std::vector<std::pair<u64, u64>> sets_;
  /// Where a log showed what the model forbids.
  std::optional<Place> forbidden_;
  bool is_memory_limited_ = false;
};

}  // namespace tracegap::recorded
