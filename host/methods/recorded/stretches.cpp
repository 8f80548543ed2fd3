#include "host/methods/recorded/stretches.hpp"

#include <algorithm>

#include "host/methods/recorded/recent.hpp"
#include "host/stats/dependence.hpp"

namespace tracegap::recorded {
namespace {

/// What a lead's history has in common with others: the recent contexts, the set of observations so
/// far, and the whole of it.
using Keys = std::array<u64, 5>;

/// Calls `visit(level, keys, outcome)` for each step.
template <class Visit>
void for_each_step(const Episodes& episodes, u32 episode, u32 levels, Visit visit) {
  Recent recent;
  u64 history = 0;
  for (u32 level = 0; level < std::min(episodes.length(episode), levels); ++level) {
    const Move move = episodes.at(episode, level);
    const auto [near, set] = recent.contexts(move.action);
    history = hashed(history, move.action);
    visit(level, Keys{near[0], near[1], near[2], set ^ near[0], history}, move.seen);
    history = hashed(history, move.seen);
    recent = recent.after(move);
  }
}

/// In each of the lead's contexts, how much more often than usual an episode shows its outcome.
void add_contrasts(const Sides& sides, const Place& place, u32 levels,
                   std::vector<stats::Contrast>& contrasts) {
  Keys own{};
  for_each_step(*sides.episodes[place.side], place.episode, place.level + 1,
                [&](u32, const Keys& keys, Token) { own = keys; });

  struct Count {
    float visits = 0;
    float shown = 0;
  };
  using Counts = std::array<Count, std::tuple_size_v<Keys>>;
  std::array<std::vector<Counts>, 2> counts;
  for (u32 side = 0; side < 2; ++side) {
    for (u32 episode = 0; episode < sides.episodes[side]->size(); ++episode) {
      Counts& count = counts[side].emplace_back();
      for_each_step(*sides.episodes[side], episode, levels, [&](u32, const Keys& keys, Token seen) {
        for (std::size_t i = 0; i < keys.size(); ++i) {
          if (keys[i] != own[i]) continue;
          ++count[i].visits;
          if (seen == place.outcome) ++count[i].shown;
        }
      });
    }
  }
  for (std::size_t i = 0; i < own.size(); ++i) {
    double visits = 0;
    double shown = 0;
    for (const std::vector<Counts>& side : counts) {
      for (const Counts& count : side) {
        visits += count[i].visits;
        shown += count[i].shown;
      }
    }
    stats::Contrast& contrast = contrasts.emplace_back();
    for (u32 side = 0; side < 2; ++side) {
      for (const Counts& count : counts[side]) {
        (side == 0 ? contrast.first : contrast.second)
            .push_back(count[i].shown - shown / visits * count[i].visits);
      }
    }
  }
}

}  // namespace

bool varies_within_both(const Sides& sides, std::span<const Lead> leads, u32 levels,
                        const Settings& settings) {
  std::vector<stats::Contrast> contrasts;
  for (const Lead& lead : leads) add_contrasts(sides, lead.place, levels, contrasts);
  return !leads.empty() && stats::is_explained_by_dependence(
                               std::move(contrasts), std::tuple_size_v<Keys> / leads[0].share,
                               settings.alpha, settings.seed);
}

}  // namespace tracegap::recorded
