#include "host/methods/causes/table_changes.hpp"

#include <cmath>
#include <limits>

#include "host/core/stopwatch.hpp"
#include "host/methods/causes/harmless.hpp"
#include "host/methods/causes/shares.hpp"
#include "host/systems/model/predictor.hpp"

namespace tracegap::explanation {
namespace {

constexpr std::size_t kMostListed = 1000;
/// Passes take ever lighter histories, until they hold this much of the divergence.
constexpr double kEnoughOfTheValue = 0.999;
constexpr double kLighterByPass = 1.0 / 32;
/// A smaller divergence is rounding, and has no shares.
constexpr double kLeastSharedValue = 1e-24;
/// Where more rows than this differ, few of them will be harmless by design.
constexpr double kMostSwaps = 256;
/// A swap's work is mostly that of copying and aligning the tables.
constexpr double kWorkPerSwap = 1e4;
constexpr double kWorkPerSwappedEntry = 16;
/// A small model's shares are found even with no time left, since 0 would be a false answer.
constexpr double kWorkWithoutClock = 1 << 18;

struct CreditedRow {
  ModelRow row;
  double credit;
  bool is_harmless;
};

Shares shares_of_trace(const PairedTables& tables, std::span<const IndexedStep> trace,
                       WorkBudget& budget) {
  std::vector<Policy::Node> chain;
  for (const auto& [action, observation] : trace)
    chain.push_back({action, {{observation, chain.size() + 1}}});
  chain.back().next.clear();
  return shares_under(tables, chain, std::nullopt, 0, budget);
}

/// As many histories as there is time for.
Shares best_shares(const PairedTables& tables, const KnownDifference& known, double gamma,
                   WorkBudget& budget) {
  Shares shares;
  const double enough =
      kEnoughOfTheValue * known.divergence.value_or(std::numeric_limits<double>::infinity());
  WorkBudget::attempt([&] {
    if (!known.witness.empty()) shares = shares_of_trace(tables, known.witness, budget);
    for (double least = 1; !known.policy.empty(); least *= kLighterByPass) {
      Shares pass = shares_under(tables, known.policy, gamma, least, budget);
      const bool is_last = pass.is_whole || pass.value >= enough;
      if (pass.value > kLeastSharedValue) shares = std::move(pass);
      if (is_last) break;
    }
  });
  return shares;
}

/// The changed rows, with the greatest credit first. Of millions, a tester reaches only a few.
template <class IsHarmless>
std::vector<CreditedRow> by_credit(const PairedTables& tables, const Shares& shares,
                                   IsHarmless is_harmless) {
  const auto state_of = [&](const ModelRow& row) {
    return std::min({row.state, row.next, tables[0].states});
  };
  std::vector<bool> is_reached(tables[0].states + 1);
  for (const auto& [row, credit] : shares.by_row) is_reached[state_of(row)] = true;
  const auto credit_of = [&](const ModelRow& row) {
    const auto found = is_reached[state_of(row)] ? shares.by_row.find(row) : shares.by_row.end();
    return found != shares.by_row.end() ? found->second : 0;
  };
  std::vector<CreditedRow> rows;
  reserve_large(rows, tables.changed_rows().size());
  for (const ModelRow& row : tables.changed_rows()) {
    if (const double credit = credit_of(row); credit != 0)
      rows.push_back({row, credit, is_harmless(row)});
  }
  std::ranges::stable_sort(rows, std::greater(),
                           [](const CreditedRow& each) { return std::abs(each.credit); });
  for (const ModelRow& row : tables.changed_rows()) {
    if (credit_of(row) == 0) rows.push_back({row, 0, is_harmless(row)});
  }
  return rows;
}

TableChanges listed(const PairedTables& tables, std::span<const CreditedRow> rows) {
  double total = 0;
  for (const auto& [row, credit, is_harmless] : rows) total += is_harmless ? 0 : credit;
  TableChanges changes;
  const auto size = [](const ChangedEntry& entry) { return std::abs(entry.share); };
  // No entry up to this size is among the greatest.
  double too_small = -1;
  const auto keep_greatest = [&] {
    std::ranges::stable_sort(changes.ranked, std::greater(), size);
    if (changes.ranked.size() < kMostListed) return;
    changes.ranked.resize(kMostListed);
    too_small = size(changes.ranked.back());
  };
  for (const auto& [row, credit, is_harmless] : rows) {
    (is_harmless ? changes.harmless_count : changes.ranked_count) += tables.count_entries(row);
    std::vector<ChangedEntry>& list = is_harmless ? changes.harmless : changes.ranked;
    const double share = is_harmless || total <= 0 ? 0 : credit / total;
    if (is_harmless ? list.size() >= kMostListed : std::abs(share) <= too_small) continue;
    for (ChangedEntry& entry : tables.entries(row)) {
      entry.share *= share;
      list.push_back(std::move(entry));
    }
    if (!is_harmless && list.size() >= 2 * kMostListed) keep_greatest();
  }
  keep_greatest();
  changes.harmless.resize(std::min(changes.harmless.size(), kMostListed));
  return changes;
}

}  // namespace

std::optional<TableChanges> table_changes(const Model& first, const Model& second,
                                          const AlignedPair& pair, const Matching& matching,
                                          double gamma, const KnownDifference& known,
                                          const Effort& effort,
                                          const std::function<bool()>& keep_going) {
  const auto as_first = matching.moments == 1 ? pair_states(first, second) : std::nullopt;
  if (!as_first) return {};
  const PairedTables tables(first, second, pair, matching, *as_first);
  const Stopwatch stopwatch;
  if (known.are_equivalent)
    return listed(tables, by_credit(tables, {}, [](const ModelRow&) { return true; }));

  WorkBudget budget(effort.max_bytes, [&] {
    const auto work = static_cast<double>(budget.work());
    return keep_going() && work < effort.work / 2 &&
           (work < kWorkWithoutClock || stopwatch.seconds() < effort.seconds / 2);
  });
  const Shares shares = best_shares(tables, known, gamma, budget);
  const ReachableRows reach(tables);
  std::vector<CreditedRow> rows =
      by_credit(tables, shares, [&](const ModelRow& row) { return !reach.has(row); });
  const auto in_time = [&] { return keep_going() && stopwatch.seconds() < effort.seconds; };
  const auto entries =
      static_cast<double>(entries_of(pair.systems[0]) + entries_of(pair.systems[1]));
  const double most_swaps =
      std::min(kMostSwaps, effort.work / 2 / (kWorkPerSwap + kWorkPerSwappedEntry * entries));
  u32 swaps = 0;
  // The row with the most credit is taken to matter.
  for (std::size_t i = rows.size(); i-- > 1 && swaps + 1 <= most_swaps && in_time();) {
    if (rows[i].is_harmless) continue;
    rows[i].is_harmless = can_be_swapped(tables, rows[i].row, effort.max_bytes, in_time);
    ++swaps;
  }
  return listed(tables, rows);
}

}  // namespace tracegap::explanation
