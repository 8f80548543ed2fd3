#include "host/methods/causes/harmless.hpp"

#include <algorithm>

#include "host/belief/proof/trace_search.hpp"
#include "host/systems/model/model_data.hpp"

namespace tracegap::explanation {
namespace {

/// Copying and aligning more than this cannot be cut short soon enough.
constexpr u64 kMostSwappedEntries = 1 << 19;
/// A check holds about this much for each entry, in copies of the tables.
constexpr u64 kBytesPerSwappedEntry = 200;

/// A reset step is an ordinary first step of it.
Model bare_model(Dynamics tables, std::size_t observations) {
  auto data = std::make_shared<ModelData>();
  data->states = Symbols(tables.states);
  data->actions = Symbols(tables.actions);
  data->observations = Symbols(observations);
  data->dynamics = std::move(tables);
  data->rewards.add_row(std::array{Weighted{kAnyObservation, 0}});
  return Model(std::move(data));
}

}  // namespace

ReachableRows::ReachableRows(const PairedTables& tables)
    : actions_(tables[0].actions),
      states_(tables[0].states),
      arrivals_(tables[0].transitions.size()) {
  for (std::size_t side = 0; side < 2; ++side) {
    std::vector<bool> seen(states_.size());
    std::vector<u32> waiting;
    const auto arrive = [&](u32 state) {
      if (seen[state]) return;
      waiting.push_back(state);
      seen[state] = states_[state] = true;
    };
    for (const Weighted& entry : tables[side].start) arrive(entry.index);
    for (std::vector<u32> level; !waiting.empty(); level.clear()) {
      level.swap(waiting);
      // In order, a large table is read from the cache.
      std::ranges::sort(level);
      for (const u32 state : level) {
        const bool is_reset = tables.is_reset(state);
        for (u32 action = 0; action < actions_; ++action) {
          for (const Transition& step : tables[side].from(state, action)) {
            if (!is_reset) arrivals_[std::size_t{step.next} * actions_ + action] = true;
            arrive(step.next);
          }
        }
      }
    }
  }
}

bool ReachableRows::has(const ModelRow& row) const {
  if (row.table == ChangedEntry::Table::kStart) return true;
  return row.state != ModelRow::kEvery ? states_[row.state]
                                       : arrivals_[std::size_t{row.next} * actions_ + row.action];
}

bool can_be_swapped(const PairedTables& tables, const ModelRow& row, u64 max_bytes,
                    const std::function<bool()>& keep_going) {
  const u64 entries = entries_of(tables.pair().systems[0]) + entries_of(tables.pair().systems[1]);
  if (entries > std::min(kMostSwappedEntries, max_bytes / 2 / kBytesPerSwappedEntry)) return false;
  const std::size_t observations = tables.pair().observations.size();
  for (std::size_t side = 0; side < 2; ++side) {
    const AlignedPair pair =
        align(bare_model(tables[side], observations),
              bare_model(tables.with_others_row(side, row), observations), {}, Keep::kWritten);
    const TraceSearch search = find_separating_trace(
        Predictors(pair),
        {.tolerance = kTraceTolerance, .max_bytes = max_bytes / 2, .keep_going = keep_going});
    if (!search.agrees()) return false;
  }
  return true;
}

}  // namespace tracegap::explanation
