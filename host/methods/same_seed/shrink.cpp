#include "host/methods/same_seed/shrink.hpp"

#include <algorithm>
#include <set>

namespace tracegap::same_seed {
namespace {

/// Stretches of up to so many actions are tried at every place, and against any single action.
constexpr std::size_t kShortStretch = 3;

/// Without each stretch of up to `longest` actions that came back to what it had shown.
std::vector<Action> without_loops(const Playthrough& played, std::size_t longest) {
  const std::vector<Action>& actions = played.route.actions;
  std::vector<Action> kept;
  for (std::size_t step = 0; step < actions.size(); ++step) {
    std::size_t last = std::min(step + longest, actions.size() - 1);
    while (played.moments[last].view != played.moments[step].view) --last;
    kept.push_back(actions[step = last]);
  }
  return kept;
}

}  // namespace

void shrink(Twins& twins, TwinEpisodes& parted, const std::function<bool()>& goes_on) {
  std::set<std::vector<Action>> tried;
  const auto attempt = [&](const std::vector<Action>& actions) {
    if (actions.size() >= parted.length() || !goes_on() || !tried.insert(actions).second) return;
    std::optional<TwinEpisodes> played = twins.play({parted.route().seed, actions});
    if (played && played->parting && played->parting->is_abrupt()) parted = std::move(*played);
  };
  // Puts these in the place of each stretch of that size, from the last one back.
  const auto replace = [&](std::size_t size, const std::vector<Action>& instead) {
    const std::size_t stride = size <= kShortStretch ? 1 : size;
    for (std::size_t end = parted.length(); end >= size && goes_on();
         end = std::min(end - stride, parted.length())) {
      std::vector<Action> actions = parted.route().actions;
      const auto last = actions.begin() + static_cast<std::ptrdiff_t>(end);
      actions.insert(actions.erase(last - static_cast<std::ptrdiff_t>(size), last), instead.begin(),
                     instead.end());
      // What comes before the parting is known to agree.
      if (end < parted.length() || !instead.empty()) attempt(actions);
    }
  };
  for (std::size_t before = parted.length() + 1; parted.length() < before;) {
    before = parted.length();
    for (const std::size_t longest : {before, std::size_t{4}, std::size_t{1}})
      attempt(without_loops(parted.sides[0], longest));
    for (std::size_t size = parted.length() / 2 + 1; size > 0;
         size = size > 2 * kShortStretch ? size / 2 : size - 1)
      replace(size, {});
    for (std::size_t size = kShortStretch; size > 1 && parted.length() == before; --size) {
      for (std::size_t action = 0; action < twins.layout().listed_actions.size(); ++action)
        replace(size, {{static_cast<double>(action)}});
    }
  }
}

}  // namespace tracegap::same_seed
