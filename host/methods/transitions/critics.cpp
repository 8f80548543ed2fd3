#include <deque>

#include "host/core/enrol.hpp"
#include "host/core/heuristic.hpp"
#include "host/methods/transitions/critic.hpp"

namespace tracegap::transitions {

/// The slowest come first, which spreads them best over the threads.
static std::vector<CriticKind> enrolled_critics() {
  std::vector<CriticKind> kinds;
  TRACEGAP_ENROL(kinds, critic_of_steps);
  TRACEGAP_ENROL(kinds, critic_of_events);
  TRACEGAP_ENROL(kinds, critic_of_moments);
  TRACEGAP_ENROL(kinds, critic_of_outliers);
  TRACEGAP_ENROL(kinds, critic_of_endings);
  TRACEGAP_ENROL(kinds, critic_of_resets);
  TRACEGAP_ENROL(kinds, critic_of_surprises);
  TRACEGAP_ENROL(kinds, critic_of_misses);
  return kinds;
}

/// Each must earn its place, like any other heuristic.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
static std::deque<Heuristic> critic_switches = []() noexcept {
  std::deque<Heuristic> switches;
  for (const CriticKind& kind : enrolled_critics()) switches.emplace_back("critic", kind.name);
  return switches;
}();

std::vector<CriticKind> critic_kinds() {
  std::vector<CriticKind> kinds = enrolled_critics();
  std::erase_if(kinds, [](const CriticKind& kind) {
    return !*std::ranges::find(critic_switches, kind.name, &Heuristic::name);
  });
  return kinds;
}

}  // namespace tracegap::transitions
