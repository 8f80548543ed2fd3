#include "host/methods/recorded/history_bets.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

#include "host/core/heuristic.hpp"

namespace tracegap::recorded {
namespace {

using enum stats::Bet;

Heuristic by_history{"logs", "by-history"};
Heuristic by_action{"logs", "by-action"};
Heuristic by_observation{"logs", "by-observation"};
Heuristic by_two_steps{"logs", "by-two-steps"};
Heuristic by_any_action{"logs", "by-any-action"};
Heuristic by_chance{"logs", "by-chance"};
Heuristic by_rarity{"logs", "by-rarity"};
Heuristic by_reward{"logs", "by-reward"};
Heuristic by_number{"logs", "by-number"};
Heuristic by_set{"logs", "by-set"};
Heuristic by_absence{"logs", "by-absence"};
Heuristic spreading{"logs", "spreading"};

/// A tally that surprises less adds nothing that matters, and leaving it out only loses wealth.
constexpr double kLeastSurprise = 2;
/// A bet on all groups backs each with this chance.
constexpr double kBackedShare = 0.25;
/// One in each family, with its entry in the index and room for the vector to grow.
constexpr u64 kBytesPerGroup = 8 * 384;
constexpr double kChanceBands = 8;
constexpr std::array kCutQuantiles{0.5, 0.2, 0.8, 0.03, 0.97};
/// With more, they seldom come again.
constexpr std::size_t kMostSets = 1 << 14;
/// With fewer outcomes, a history has no tail to pool.
constexpr std::size_t kOutcomesForATail = 8;

/// Of the wealth, for the group that is met in this place. The shares add up to 1.
double share_of_rank(std::size_t rank) {
  const auto k = static_cast<double>(rank + 1);
  return 1 / std::sqrt(std::sqrt(k)) - 1 / std::sqrt(std::sqrt(k + 1));
}

SideCounts sum_of(std::span<const OutcomeCounts> outcomes, auto belongs) {
  SideCounts sum{};
  for (const OutcomeCounts& each : outcomes) {
    if (belongs(each)) sum = {sum[0] + each.shown[0], sum[1] + each.shown[1]};
  }
  return sum;
}

std::size_t sign_of(const stats::Tally& tally) {
  return tally.excess > 0 ? 1 : 0;
}

}  // namespace

double size_of(stats::Bet bet, u64 outcome, std::span<const double> numbers) {
  const u64 symbol = outcome & (TokenEncoding::kTerminated - 1);
  double size = symbol < numbers.size() ? numbers[symbol] : NAN;
  if (bet == kLogRewards) size = TokenEncoding::reward_in(outcome);
  return std::isnan(size) ? -HUGE_VAL : size;
}

HistoryBets::Group::Group(const stats::Tally& tally, const Continuation& at, double weight)
    : alone(tally), examples{at, at} {
  surprises[sign_of(tally)] = weight * tally.squared_surprise();
}

HistoryBets::Group& HistoryBets::Group::operator+=(const Group& other) {
  alone += other.alone;
  in_turn += other.in_turn;
  for (std::size_t sign = 0; sign < 2; ++sign) {
    if (other.surprises[sign] <= surprises[sign]) continue;
    surprises[sign] = other.surprises[sign];
    examples[sign] = other.examples[sign];
  }
  return *this;
}

HistoryBets::HistoryBets(const NullLaw& law, u64 max_bytes, Poolings poolings)
    : law_(law), most_groups_(max_bytes / kBytesPerGroup), numbers_(poolings.numbers) {
  family(kLogHistories).is_enrolled = by_history.is_on;
  family(kLogActions).is_enrolled = by_action.is_on;
  family(kLogObservations).is_enrolled = by_observation.is_on;
  family(kLogSteps).is_enrolled = by_two_steps.is_on;
  family(kLogChances).is_enrolled = by_chance && law.frequencies_are_chances;
  family(kLogRarity).is_enrolled = by_rarity.is_on;
  family(kLogRewards).is_enrolled = by_reward && poolings.rewards;
  family(kLogNumbers).is_enrolled = by_number && !numbers_.empty();
  family(kLogAnyAction).is_enrolled = by_any_action && poolings.actions;
  family(kLogSets).is_enrolled = by_set && poolings.sets;
  family(kLogAbsence).is_enrolled = by_absence && poolings.sets;
}

bool HistoryBets::pool(stats::Bet bet, u64 key, const Group& group) {
  Family& into = family(bet);
  if (const auto known = into.ranks.find(key); known != into.ranks.end()) {
    into.groups[known->second] += group;
  } else if (into.groups.size() < most_groups_) {
    into.ranks.emplace(key, into.groups.size());
    into.groups.push_back(group);
    return true;
  } else {
    result_.is_memory_limited = true;
  }
  return false;
}

void HistoryBets::bet_on_one(Family& family, const Group& group, double share) {
  if (!family.is_enrolled || group.alone.squared_surprise() < kLeastSurprise) return;
  const double log_wealth = group.alone.log_mixed_wealth(law_.drift);
  family.singles.add(share, log_wealth);
  const std::size_t sign = sign_of(group.alone);
  const BetResult::Winner rival{group.examples[sign], share, std::log(share) + log_wealth,
                                static_cast<stats::Bet>(&family - families_.data()), group.alone};
  std::optional<BetResult::Winner>& winner = winners_[sign];
  if (!winner || rival.log_wealth > winner->log_wealth) winner = rival;
}

void HistoryBets::bet_on_all(Family& family, const stats::Tally& in_turn) const {
  for (std::size_t i = 0; i < kSpreadStakes.size() && in_turn.trials > 0; ++i) {
    stats::Mixture choices;
    choices.add(1 - kBackedShare, 0);
    for (const double sign : {1, -1})
      choices.add(kBackedShare / 2, in_turn.log_wealth(sign * kSpreadStakes[i], law_.drift));
    family.log_spread[i] += choices.log_wealth();
  }
}

void HistoryBets::bet(const HistoryContext& context, u32 action,
                      std::span<const OutcomeCounts> outcomes, Continuation at, double share) {
  const SideCounts whole = sum_of(outcomes, [](const OutcomeCounts&) { return true; });
  if (outcomes.size() < 2 || whole[0] == 0 || whole[1] == 0) return;
  const auto [alone, observation, two_steps, set] = context.keys(action);
  // An example that stands for many histories is only as clear as one of them.
  const double weight = share > 0 ? 1 : 1 / whole[0];
  const double level_share = share / (at.level + 1.0) / (at.level + 2.0);
  std::pair<double, Continuation> clearest{-1, at};
  SideCounts left = whole;
  for (const auto& [outcome, shown] : outcomes) {
    at.outcome = outcome;
    Group group(law_.tally(shown, whole), at, weight);
    group.in_turn = law_.tally(shown, left);
    left = {left[0] - shown[0], left[1] - shown[1]};
    const double surprise = group.surprises[sign_of(group.alone)];
    if (surprise > clearest.first) clearest = {surprise, at};

    pool(kLogActions, hashed(alone, outcome), group);
    pool(kLogObservations, hashed(observation, outcome), group);
    pool(kLogSteps, hashed(two_steps, outcome), group);
    if (family(kLogAnyAction).is_enrolled)
      pool(kLogAnyAction, hashed(context.observation, outcome), group);
    if (family(kLogChances).is_enrolled) {
      const auto band = static_cast<u64>(kChanceBands * law_.frequency(shown));
      pool(kLogChances, hashed(alone + band, outcome), group);
    }
    const bool needs_sets = family(kLogSets).is_enrolled || family(kLogAbsence).is_enrolled;
    if (needs_sets && sets_.size() < kMostSets && pool(kLogSets, hashed(set, outcome), group))
      sets_.emplace_back(context.seen_set, outcome);
    // A single history is complete at once, so its groups need not be kept.
    if (share > 0 && group.in_turn.variance >= 1) bet_on_all(family(kLogHistories), group.in_turn);
    if (share > 0 && surprise >= 2 * kLeastSurprise) {
      const double part = std::midpoint(law_.frequency(shown) / law_.frequency(whole),
                                        1 / static_cast<double>(outcomes.size()));
      bet_on_one(family(kLogHistories), group, level_share * part);
    }
  }

  // A wrong temperature or cut-off moves each of many rare outcomes too little to show by itself.
  for (std::size_t i = 0; i < law_.rare.size() && outcomes.size() >= kOutcomesForATail; ++i) {
    const SideCounts rare = sum_of(outcomes, [&](const OutcomeCounts& each) {
      return law_.frequency(each.shown) <= law_.rare[i];
    });
    pool(kLogRarity, hashed(alone, i), {law_.tally(rare, whole), clearest.second, 1});
  }
  for (const stats::Bet bet : {kLogRewards, kLogNumbers}) {
    if (family(bet).is_enrolled) bet_on_sizes(bet, alone, outcomes, whole, clearest.second);
  }
}

// So does a shift in a noisy number. A group here is all that lies below one of the history's own
// quantiles, which do not tell the sides.
void HistoryBets::bet_on_sizes(stats::Bet bet, u64 key, std::span<const OutcomeCounts> outcomes,
                               SideCounts whole, Continuation at) {
  by_size_.clear();
  for (const OutcomeCounts& each : outcomes)
    by_size_.emplace_back(size_of(bet, each.outcome, numbers_), &each);
  std::ranges::sort(by_size_);
  for (std::size_t i = 0; i < kCutQuantiles.size(); ++i) {
    SideCounts below{};
    SideCounts best{};
    double least_miss = HUGE_VAL;
    for (std::size_t next = 1; next < by_size_.size(); ++next) {
      const auto& [size, each] = by_size_[next - 1];
      below = {below[0] + each->shown[0], below[1] + each->shown[1]};
      const double miss =
          std::abs(law_.frequency(below) / law_.frequency(whole) - kCutQuantiles[i]);
      if (std::isinf(size) || size == by_size_[next].first || miss >= least_miss) continue;
      least_miss = miss;
      best = below;
      // A reward's example is its witness, and a number's only marks the cut.
      if (bet == kLogNumbers) at.outcome = each->outcome;
    }
    pool(bet, hashed(key, i), {law_.tally(best, whole), at, 1});
  }
}

void HistoryBets::refute(const Continuation& impossible) {
  if (!impossible_ || impossible.level < impossible_->level) impossible_ = impossible;
}

// A step that is skipped lets the next one come early, whatever else has happened. A group here is
// an outcome at all the histories that lack one observation. The shares are equal, since the order
// of the symbols came from reading the data.
void HistoryBets::bet_on_absences() {
  for (std::size_t absent = 0; absent < kSymbolsInASet; ++absent) {
    std::map<u64, Group> by_outcome;
    for (std::size_t i = 0; i < sets_.size(); ++i) {
      const auto [set, outcome] = sets_[i];
      if ((set >> absent & 1) == 0) by_outcome[outcome] += family(kLogSets).groups[i];
    }
    // Rewards can make more outcomes than there are shares.
    if (by_outcome.size() > kSymbolsInASet + 1) continue;
    for (const auto& [outcome, group] : by_outcome)
      bet_on_one(family(kLogAbsence), group, 1.0 / (kSymbolsInASet * (kSymbolsInASet + 1)));
  }
}

stats::Tally HistoryBets::tally_of(stats::Bet bet, u64 key, u64 outcome) const {
  const Family& it = families_[static_cast<std::size_t>(bet)];
  const auto known = it.ranks.find(hashed(key, outcome));
  return known == it.ranks.end() ? stats::Tally() : it.groups[known->second].alone;
}

BetResult HistoryBets::conclude() {
  const std::vector<Wealth> wealths(families_.begin(), families_.end());
  const auto before = std::pair(winners_, result_);
  BetResult result = settle();
  for (std::size_t i = 0; i < families_.size(); ++i)
    static_cast<Wealth&>(families_[i]) = wealths[i];
  std::tie(winners_, result_) = before;
  return result;
}

BetResult HistoryBets::settle() {
  if (impossible_) return {stats::kSmallestPValue, {}, {{*impossible_, 1, 0}}};
  bet_on_absences();
  stats::Portfolio portfolio;
  std::vector<double> log_wealths;
  for (std::size_t bet = 0; bet < families_.size(); ++bet) {
    Family& each = families_[bet];
    if (!each.is_enrolled) continue;
    for (std::size_t rank = 0; rank < each.groups.size(); ++rank) {
      bet_on_all(each, each.groups[rank].in_turn);
      bet_on_one(each, each.groups[rank], share_of_rank(rank));
    }
    stats::Mixture halves;
    halves.add(0.5, each.singles.log_wealth());
    for (const double spread : each.log_spread) halves.add(0.5 / kSpreadStakes.size(), spread);
    portfolio.enrol(static_cast<stats::Bet>(bet));
    const bool spreads = spreading && &each != &family(kLogAbsence);
    log_wealths.push_back((spreads ? halves : each.singles).log_wealth());
  }
  portfolio.settle(log_wealths);
  result_.p_value = portfolio.p_value();
  portfolio.list(result_.families);
  for (const std::optional<BetResult::Winner>& winner : winners_) {
    if (winner) result_.winners.push_back(*winner);
  }
  std::ranges::stable_sort(result_.winners, std::greater(), &BetResult::Winner::log_wealth);
  return std::move(result_);
}

}  // namespace tracegap::recorded
