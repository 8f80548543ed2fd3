#include "host/tools/refine/splits.hpp"

#include <array>
#include <functional>
#include <map>
#include <unordered_map>
#include <utility>

namespace tracegap::refining {
namespace {

/// How often each arc is expected to have followed each other one. The earlier is the high word.
std::map<u64, double> count_pairs(const Operators& operators, u32 reset, BaumWelch& passes,
                                  u64 max_bytes) {
  constexpr std::size_t kMostEpisodes = 20'000;
  constexpr double kUnlikelyArc = 3e-3;
  constexpr u64 kPairBytes = 256;
  std::unordered_map<u64, double> counts;
  // The likely arcs of this step and of the one after it, each given the state that it leaves.
  std::vector<Weighted> taken;
  std::vector<Weighted> later;
  const auto read = [&](const Posterior& posterior) {
    for (const Operators::Arc& arc : operators.of(posterior.step)) {
      const double onward = arc.weight * posterior.future[arc.to];
      const double chance = posterior.before[arc.from] * onward;
      if (chance < kUnlikelyArc || counts.size() > max_bytes / kPairBytes) continue;
      taken.push_back({operators.index_of(arc), onward / posterior.onward[arc.from]});
      for (const auto& [out, share] : later) {
        if (operators.arcs()[out].from == arc.to)
          counts[u64{taken.back().index} << 32 | out] += chance * share;
      }
    }
    std::swap(taken, later);
    taken.clear();
    if (posterior.step.action == reset) later.clear();
  };
  passes.survey(operators, read, kMostEpisodes);
  return {counts.begin(), counts.end()};
}

}  // namespace

// A G-test of independence between the arcs in and out, for each state and action.
std::vector<Weighted> split_gains(const Tables& tables, BaumWelch& passes, u64 max_bytes) {
  const Operators operators(tables);
  // By state, action, arc in and arc out. A margin has `kNone` for one or both arcs.
  std::map<std::array<u32, 4>, double> cells;
  for (const auto& [pair, count] : count_pairs(operators, tables.reset(), passes, max_bytes)) {
    const Operators::Arc& leaving = operators.arcs()[static_cast<u32>(pair)];
    for (const u32 in : {static_cast<u32>(pair >> 32), kNone}) {
      for (const u32 out : {static_cast<u32>(pair), kNone})
        cells[{leaving.from, leaving.step.action, in, out}] += count;
    }
  }
  std::vector<Weighted> gains;
  for (const auto& [key, count] : cells) {
    const auto [state, action, in, out] = key;
    if (gains.empty() || gains.back().index != state) gains.push_back({state, 0});
    // Each degree of freedom gains a half by chance, but only in cells that were seen.
    const double term = count * std::log(count) - std::min(count, 1.0) / 2;
    gains.back().weight += (in == kNone) == (out == kNone) ? term : -term;
  }
  std::ranges::stable_sort(gains, std::greater(), &Weighted::weight);
  return gains;
}

Tables with_split(Tables tables, u32 state, Random& random) {
  const u32 copy = tables.states();
  tables.origins.push_back(tables.origins[state]);
  for (u32 slot = 0; slot < tables.rows_per_state(); ++slot)
    tables.rows.push_back(tables.rows[tables.row_at(state, slot)]);
  for (u32 index = 0, ways_in = 0; index < tables.rows.size(); ++index) {
    FittedRow& row = tables.rows[index];
    const bool is_own =
        index > 0 && (tables.state_of(index) == state || tables.state_of(index) == copy);
    if (!is_own && std::ranges::count(row.entries, state, &Entry::next) == 0) continue;
    for (Entry entry : std::exchange(row.entries, {})) {
      if (is_own) entry.probability *= 0.2 + random.uniform();
      if (entry.next == state) {
        // A loop mostly stays in its own half, which keeps the memory of the way in.
        const bool to_copy = is_own ? tables.state_of(index) == copy : ++ways_in % 2 == 0;
        const double stray = 0.2 * random.uniform();
        const double moved = entry.probability * (to_copy ? 1 - stray : stray);
        row.entries.push_back({copy, entry.symbol, moved});
        entry.probability -= moved;
      }
      row.entries.push_back(entry);
    }
    row.is_free = true;
    row.normalise();
  }
  return tables;
}

}  // namespace tracegap::refining
