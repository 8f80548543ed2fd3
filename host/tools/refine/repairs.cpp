// Moving a share s of a row to one outcome multiplies an episode's likelihood by about 1 + s u at
// each step. There u is the likelihood's derivative by the outcome's entry, less the chance that
// the row was used. Sums of u give a score test for every outcome at once.
#include "host/tools/refine/repairs.hpp"

#include <functional>
#include <map>
#include <numeric>
#include <utility>

#include "host/core/heuristic.hpp"

namespace tracegap::refining {
namespace {

/// The score test is weak where a few steps have huge derivatives, so those are judged by logs too.
Heuristic surprises{"refine", "surprises"};

struct OutcomeSums {
  double derivatives = 0;
  /// With the row's own `squares`, the sum of u squared.
  double squares = 0;
  float huge = 0;
  float logs_of_huge = 0;

  void add(double derivative, double used) {
    constexpr double kHuge = 30;
    derivatives += derivative;
    squares += derivative * (derivative - 2 * used);
    if (derivative < kHuge || !surprises) return;
    ++huge;
    logs_of_huge += static_cast<float>(std::log(derivative));
  }
};

struct RowSums {
  double used = 0;
  double squares = 0;
  /// By the outcome's symbol, then its next state.
  std::map<u32, std::vector<OutcomeSums>> outcomes;

  /// The gain, and the share to move.
  [[nodiscard]] std::pair<double, double> judged(const OutcomeSums& sums) const {
    const double slope = std::max(sums.derivatives - used, 0.0);
    const double curvature = std::max(sums.squares + squares, 0.0) + 1;
    const double share = std::min(slope / curvature, 1.0);
    const std::pair by_score{share * (slope - share * curvature / 2), share};
    if (sums.huge == 0) return by_score;
    const double rate = sums.huge / (sums.huge + used);
    return std::max(by_score, {sums.logs_of_huge + sums.huge * std::log(rate) - rate * used, rate});
  }
};

std::vector<RowSums> sums_by_row(const Tables& tables, BaumWelch& passes, u64 max_bytes) {
  // Steps with less than this to say about a row are passed over.
  constexpr double kFaint = 1e-3;
  constexpr u64 kMapNodeBytes = 96;
  const u32 states = tables.states();
  std::vector<RowSums> rows(tables.rows.size());
  // Counts a use of the row, and gives a symbol's sums. New ones are empty once memory is spent.
  const auto use = [&](u32 index, double chance, u32 symbol, u32 size) -> std::span<OutcomeSums> {
    RowSums& row = rows[index];
    row.used += chance;
    row.squares += chance * chance;
    if (const auto known = row.outcomes.find(symbol); known != row.outcomes.end())
      return known->second;
    const u64 bytes = size * sizeof(OutcomeSums) + kMapNodeBytes;
    if (bytes > max_bytes) return {};
    max_bytes -= bytes;
    return row.outcomes.try_emplace(symbol, size).first->second;
  };
  const auto showing_at = [&](u32 next, IndexedStep step) {
    if (tables.is_joint(step.action)) return 1.0;
    return tables.rows[tables.emission_row(next, step.action)].probability_of(
        {kNone, step.observation, 0});
  };
  // By action and symbol: the next states that can show it, with their chances of doing so.
  std::map<std::pair<u32, u32>, std::vector<Weighted>> showers;
  std::vector<double> arriving(states);
  passes.survey(Operators(tables), [&](const Posterior& posterior) {
    const auto [action, symbol] = posterior.step;
    const bool is_joint = tables.is_joint(action);
    const auto [showing, is_new] = showers.try_emplace({action, is_joint ? kNone : symbol});
    for (u32 next = 0; is_new && next < states; ++next) {
      if (const double chance = showing_at(next, posterior.step); chance > 0)
        showing->second.push_back({next, chance});
    }
    const double most_future =
        std::reduce(posterior.future, posterior.future + states, 0.0, std::ranges::max);
    for (u32 state = 0; state < states; ++state) {
      const double belief = posterior.before[state];
      if (belief * most_future < kFaint) continue;
      const u32 row = tables.transition_row(state, action);
      const double used = belief * posterior.onward[state];
      const std::span<OutcomeSums> sums = use(row, used, is_joint ? symbol : kNone, states);
      for (const auto& [next, chance] : showing->second) {
        if (!sums.empty()) sums[next].add(belief * chance * posterior.future[next], used);
      }
      if (is_joint) continue;
      for (const Entry& entry : tables.rows[row].entries)
        arriving[entry.next] += belief * entry.probability;
    }
    for (u32 next = 0; next < states; ++next) {
      const double derivative = std::exchange(arriving[next], 0) * posterior.future[next];
      if (derivative < kFaint) continue;
      const double used = derivative * showing_at(next, posterior.step);
      for (OutcomeSums& sums : use(tables.emission_row(next, action), used, symbol, 1))
        sums.add(derivative, used);
    }
  });
  return rows;
}

}  // namespace

std::vector<Repair> find_repairs(const Tables& tables, BaumWelch& passes, u64 max_bytes) {
  constexpr double kLeastGain = 1;
  constexpr double kLargestShare = 0.9;
  const std::vector<RowSums> rows = sums_by_row(tables, passes, max_bytes);
  std::vector<Repair> repairs;
  for (u32 row = 0; row < rows.size(); ++row) {
    Repair best{row, {}, 0};
    for (const auto& [symbol, by_next] : rows[row].outcomes) {
      for (u32 next = 0; next < by_next.size(); ++next) {
        const auto [gain, share] = rows[row].judged(by_next[next]);
        const u32 target = tables.holds_emissions(row) ? kNone : next;
        if (gain > best.gain) best = {row, {target, symbol, std::min(share, kLargestShare)}, gain};
      }
    }
    if (best.gain >= kLeastGain) repairs.push_back(best);
  }
  std::ranges::stable_sort(repairs, std::greater(), &Repair::gain);
  return repairs;
}

Tables with_repairs(Tables tables, const std::vector<Repair>& repairs) {
  for (const Repair& repair : repairs) {
    FittedRow& row = tables.rows[repair.row];
    row.is_free = true;
    for (Entry& entry : row.entries) entry.probability *= 1 - repair.outcome.probability;
    row.entries.push_back(repair.outcome);
    row.normalise();
  }
  return tables;
}

}  // namespace tracegap::refining
