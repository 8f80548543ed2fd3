#include "host/methods/recorded/gamblers.hpp"

#include <map>

#include "host/core/hashing.hpp"
#include "host/methods/recorded/encoding.hpp"

namespace tracegap::recorded {
namespace {

/// A tally that surprises less adds nothing that matters, and leaving it out only loses wealth.
constexpr double kLeastSurprise = 2;
/// A bet on many groups backs each with this chance.
constexpr double kBackedShare = 0.25;
/// With its slots in the index, and room for the vector to grow.
constexpr u64 kBytesPerGroup = 384;
constexpr double kChanceBands = 8;
/// With more, they seldom come again.
constexpr std::size_t kMostSets = 1 << 14;
/// A history with so many outcomes has a tail: those that came at most so often, or that a model
/// gives at most such a chance.
constexpr std::size_t kOutcomesForATail = 8;
constexpr std::array kRareCounts{1.0, 4.0, 16.0, 64.0};
constexpr std::array kRareChances{1e-4, 1e-3, 1e-2, 5e-2};

/// Of the wealth, for the group that is met in this place. The shares add up to 1.
double share_of_rank(std::size_t rank) {
  const auto k = static_cast<double>(rank + 1);
  return 1 / std::sqrt(std::sqrt(k)) - 1 / std::sqrt(std::sqrt(k + 1));
}

}  // namespace

Gamblers::Gamblers(u64 episodes, u64 max_bytes, Kind kind, std::vector<float> reward_thresholds)
    : episodes_(static_cast<double>(episodes)),
      most_groups_(max_bytes / kBytesPerGroup / kFamilies),
      kind_(kind),
      reward_thresholds_(std::move(reward_thresholds)) {}

void Gamblers::Group::pool(const Group& other) {
  alone += other.alone;
  for (std::size_t sign = 0; sign < 2; ++sign) {
    if (other.surprise[sign] <= surprise[sign]) continue;
    surprise[sign] = other.surprise[sign];
    clearest[sign] = other.clearest[sign];
  }
}

void Gamblers::Wealth::add_single(const Tally& tally, double share, const Place& place) {
  const double log_wealth = tally.log_mixed_wealth();
  singles.add(share, log_wealth);
  std::optional<Lead>& lead = leads[tally.excess > 0 ? 1 : 0];
  const double held = std::log(share) + log_wealth;
  if (!lead || held > lead->log_wealth) lead = {place, share, held};
}

void Gamblers::Wealth::add_single(const Group& group, double share) {
  if (group.alone.squared_surprise() < kLeastSurprise) return;
  add_single(group.alone, share, group.clearest[group.alone.excess > 0 ? 1 : 0]);
}

void Gamblers::Wealth::add_spread(const Tally& tally) {
  for (std::size_t i = 0; i < spread.size(); ++i) {
    stats::Mixture choices;
    choices.add(1 - kBackedShare, 0);
    for (const double sign : {1, -1})
      choices.add(kBackedShare / 2, tally.log_wealth(sign * kSpreadStakes[i]));
    spread[i] += choices.log_wealth();
  }
}

double Gamblers::Wealth::log_total() const {
  stats::Mixture halves;
  halves.add(0.5, singles.log_wealth());
  for (const double each : spread) halves.add(0.5 / kSpreadStakes.size(), each);
  return halves.log_wealth();
}

void Gamblers::add(Family& family, u64 key, const Group& cell, const Place& place) {
  u32 index = family.index.find(key);
  if (index == KeyIndex::kAbsent) {
    if (family.groups.size() >= most_groups_) {
      is_memory_limited_ = true;
      return;
    }
    index = family.index.intern(key);
    family.groups.emplace_back();
  }
  Group& group = family.groups[index];
  group.alone += cell.alone;
  group.in_turn += cell.in_turn;
  const std::size_t sign = cell.alone.excess > 0 ? 1 : 0;
  if (cell.surprise[0] <= group.surprise[sign]) return;
  group.surprise[sign] = cell.surprise[0];
  group.clearest[sign] = place;
}

void Gamblers::bet(const Contexts& contexts, const Group& cell, double share, const Place& place) {
  for (std::size_t i = 0; i < contexts.recent.size(); ++i)
    add(families_[i], hashed(contexts.recent[i], place.outcome), cell, place);
  if (kind_ == Kind::kTwoLogsWithSets && sets_.size() < kMostSets) {
    add(families_[kBySet], hashed(hashed(0, contexts.seen_set), place.outcome), cell, place);
    sets_.resize(families_[kBySet].groups.size(), {contexts.seen_set, place.outcome});
  }
  if (share == 0) return;
  if (cell.in_turn.variance >= 1) by_history_.add_spread(cell.in_turn);
  if (cell.surprise[0] < 2 * kLeastSurprise) return;
  const double level = place.level;
  by_history_.add_single(cell.alone, share / ((level + 1) * (level + 2)), place);
}

// A wrong temperature or cut-off moves each of many rare outcomes too little to show by itself, and
// so does a shift in a noisy reward. Rarity goes by both sides' counts together, which a bet may
// know.
void Gamblers::bet_on_unions(const Contexts& contexts, std::span<const Column> columns,
                             Place place) {
  const bool has_tail = columns.size() >= kOutcomesForATail;
  if (!has_tail && reward_thresholds_.empty()) return;
  const bool is_model = kind_ == Kind::kModel;
  const auto sum_of = [&](auto belongs) {
    std::array<double, 2> sum{};
    for (const Column& column : columns) {
      if (belongs(column)) sum = {sum[0] + column.shown[0], sum[1] + column.shown[1]};
    }
    return sum;
  };
  const std::array<double, 2> all = sum_of([](const Column&) { return true; });
  const auto tally_of = [&](const std::array<double, 2>& shown) {
    return is_model ? Tally::of_draws(shown[0], all[0], std::min(shown[1], 1.0))
                    : Tally::of_shares(shown[0], shown[0] + shown[1], all[0], all[0] + all[1]);
  };
  const auto union_of = [&](auto belongs) {
    Group group{tally_of(sum_of(belongs)), {}, {}};
    group.surprise[0] = group.alone.squared_surprise();
    return group;
  };
  place.outcome = std::ranges::max(columns, {}, [&](const Column& column) {
                    return tally_of(column.shown).squared_surprise();
                  }).outcome;

  const std::array<double, 4>& limits = is_model ? kRareChances : kRareCounts;
  for (std::size_t i = 0; has_tail && i < limits.size(); ++i) {
    const auto is_rare = [&](const Column& column) {
      return (is_model ? 0 : column.shown[0]) + column.shown[1] <= limits[i];
    };
    add(families_[kByRarity], hashed(contexts.recent[0], i), union_of(is_rare), place);
  }
  for (std::size_t i = 0; i < reward_thresholds_.size(); ++i) {
    const Group higher = union_of([&](const Column& column) {
      return TokenEncoding::reward_in(column.outcome) > reward_thresholds_[i];
    });
    for (const u64 context : {u64{0}, contexts.recent[0], contexts.recent[1]})
      add(families_[kByReward], hashed(context, i), higher, place);
  }
}

void Gamblers::bet_on_two_logs(const Contexts& contexts, std::span<const Column> columns,
                               Place place) {
  double first = 0;
  double all = 0;
  for (const Column& column : columns) {
    first += column.shown[0];
    all += column.shown[0] + column.shown[1];
  }
  if (columns.size() < 2 || first == 0 || first == all) return;
  bet_on_unions(contexts, columns, place);
  double first_left = first;
  double all_left = all;
  for (const auto& [outcome, shown] : columns) {
    const double both = shown[0] + shown[1];
    Group cell{Tally::of_shares(shown[0], both, first, all),
               Tally::of_shares(shown[0], both, first_left, all_left),
               {}};
    cell.surprise[0] = cell.alone.squared_surprise();
    place.outcome = outcome;
    bet(contexts, cell, both / episodes_, place);
    first_left -= shown[0];
    all_left -= both;
  }
}

void Gamblers::bet_on_a_model(const Contexts& contexts, std::span<const Column> columns,
                              Place place, bool is_one_history) {
  double all = 0;
  for (const auto& [outcome, shown] : columns) {
    all += shown[0];
    place.outcome = outcome;
    if (shown[1] == 0 && !forbidden_) forbidden_ = place;
  }
  if (columns.size() < 2 || all == 0) return;
  const double share = is_one_history ? all / episodes_ / static_cast<double>(columns.size()) : 0;
  bet_on_unions(contexts, columns, place);
  double draws_left = all;
  double chance_left = 1;
  for (const auto& [outcome, shown] : columns) {
    const auto [count, chance] = shown;
    if (chance == 0) continue;
    Group cell{Tally::of_draws(count, all, chance), {}, {}};
    // The last column holds all that is left, and so says nothing.
    if (chance < chance_left * (1 - 1e-9))
      cell.in_turn = Tally::of_draws(count, draws_left, chance / chance_left);
    cell.surprise[0] = cell.alone.squared_surprise() / (is_one_history ? 1 : all);
    place.outcome = outcome;
    bet(contexts, cell, share, place);
    const auto band = static_cast<u64>(kChanceBands * chance);
    add(families_[kByChance], hashed(contexts.recent[0] + band, outcome), cell, place);
    draws_left -= count;
    chance_left -= chance;
  }
}

// A step that is skipped lets the next one come early, whatever else has happened. A group here is
// an outcome at all the histories that lack one observation.
Gamblers::Wealth Gamblers::wealth_by_absence() const {
  Wealth wealth;
  // It bets on one group at a time. Half of it backs the ends after each set.
  for (std::size_t i = 0, rank = 0; i < sets_.size(); ++i) {
    if (sets_[i].second == TokenEncoding::kEnd)
      wealth.add_single(families_[kBySet].groups[i], share_of_rank(rank++) / 2);
  }
  constexpr double kShare = 0.5 / (kSymbolsInASet * (kSymbolsInASet + 1));
  for (std::size_t absent = 0; absent < kSymbolsInASet; ++absent) {
    std::map<u64, Group> by_outcome;
    for (std::size_t i = 0; i < sets_.size(); ++i) {
      const auto [set, outcome] = sets_[i];
      if ((set >> absent & 1) == 0) by_outcome[outcome].pool(families_[kBySet].groups[i]);
    }
    // Rewards can make more outcomes than there are shares.
    if (by_outcome.size() > kSymbolsInASet + 1) continue;
    for (const auto& [outcome, group] : by_outcome) wealth.add_single(group, kShare);
  }
  return wealth;
}

Gamblers::Wealth Gamblers::wealth_of(std::size_t family) const {
  const std::vector<Group>& groups = families_[family].groups;
  Wealth wealth;
  for (std::size_t rank = 0; rank < groups.size(); ++rank) {
    if (groups[rank].in_turn.trials > 0) wealth.add_spread(groups[rank].in_turn);
    wealth.add_single(groups[rank], share_of_rank(rank));
  }
  return wealth;
}

Gamblers::Winnings Gamblers::winnings() const {
  if (forbidden_) return {stats::kSmallestPValue, {}, {{*forbidden_, 1, 0}}};
  stats::Portfolio portfolio;
  std::vector<double> log_wealths;
  std::array<std::optional<Lead>, 2> leads;
  const auto enrol = [&](stats::Bet bet, const Wealth& wealth, bool spreads = true) {
    portfolio.enrol(bet);
    log_wealths.push_back(spreads ? wealth.log_total() : wealth.singles.log_wealth());
    for (std::size_t sign = 0; sign < 2; ++sign) {
      const std::optional<Lead>& lead = wealth.leads[sign];
      std::optional<Lead>& best = leads[sign];
      if (lead && (!best || lead->log_wealth > best->log_wealth)) best = lead;
    }
  };
  using enum stats::Bet;
  enrol(kLogHistories, by_history_);
  enrol(kLogActions, wealth_of(0));
  enrol(kLogObservations, wealth_of(1));
  enrol(kLogSteps, wealth_of(2));
  enrol(kLogRarity, wealth_of(kByRarity));
  if (!reward_thresholds_.empty()) enrol(kLogRewards, wealth_of(kByReward));
  if (kind_ == Kind::kModel) enrol(kLogChances, wealth_of(kByChance));
  if (kind_ == Kind::kTwoLogsWithSets) {
    enrol(kLogSets, wealth_of(kBySet));
    enrol(kLogAbsence, wealth_by_absence(), false);
  }
  portfolio.settle(log_wealths);

  Winnings winnings{portfolio.p_value(), {}, {}};
  portfolio.list(winnings.bets);
  for (const std::optional<Lead>& lead : leads) {
    if (lead) winnings.leads.push_back(*lead);
  }
  std::ranges::stable_sort(winnings.leads, std::greater(), &Lead::log_wealth);
  return winnings;
}

}  // namespace tracegap::recorded
