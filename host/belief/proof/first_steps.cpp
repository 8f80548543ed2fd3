#include "host/belief/proof/first_steps.hpp"

#include <utility>

namespace tracegap {
namespace {

/// The calls and allocations of one action on one belief.
constexpr u64 kSplitWork = 64;

/// Bounds the work of extending the prefixes, and the entries of the beliefs that come of it. It
/// stops counting once it has passed `most`.
u64 entries_after(const AlignedPair& pair, std::span<const Prefix> prefixes, u64 most) {
  u64 entries = 0;
  for (const Prefix& prefix : prefixes) {
    for (std::size_t side = 0; side < 2; ++side) {
      const auto& tables = std::get<Dynamics>(pair.systems[side]);
      const u32 actions = prefix.length == 0 && pair.reset_step ? 1 : tables.actions;
      entries += actions * kSplitWork;
      for (const Weighted& held : prefix.beliefs[side]) {
        for (u32 action = 0; action < actions && entries <= most; ++action) {
          for (const Transition& step : tables.from(held.index, action))
            entries += tables.emissions[step.emission].size();
        }
      }
    }
  }
  return entries;
}

}  // namespace

void try_first_steps(TraceWalk& walk, u64 most_work) {
  if (walk.is_psr(0) || walk.is_psr(1)) return;
  Budget::Claim successors(walk.budget());
  std::vector<Prefix> level{walk.begin_without_room()};
  for (u32 length = 0; !level.empty() && !walk.witness(); ++length) {
    walk.completed(length);
    const u64 entries = entries_after(walk.systems().pair(), level, most_work);
    if (entries > most_work) break;
    most_work -= entries;
    successors.add(2 * entries * sizeof(Weighted));
    for (const Prefix& prefix : std::exchange(level, {})) {
      walk.extend(prefix, [&](const Extension& next) { level.push_back(walk.keep(next)); });
      walk.drop(prefix);
    }
  }
  walk.finish();
}

}  // namespace tracegap
