#include "host/systems/live/player.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/core/checks.hpp"
#include "host/systems/live/tester.hpp"

namespace tracegap::live {

Actor in_shared_terms(Actor actor, u32 length, const SteppedSystem& first) {
  return [actor = std::move(actor), length, &first, mask = std::vector<std::uint8_t>()](
             Seen seen, std::span<double> action) mutable {
    if (seen.step == length) return false;
    const std::vector<u32>& own = first.own_actions();
    if (!own.empty() && seen.mask.size() == own.size()) {
      mask.assign(first.description().actions.size(), 0);
      for (std::size_t i = 0; i < own.size(); ++i) mask[own[i]] = seen.mask[i];
      seen.mask = mask;
    }
    if (!actor(seen, action)) return false;
    if (own.empty()) {
      for (double& number : action) {
        // One side may have only single precision.
        number = static_cast<float>(number);
        if (!std::isfinite(number)) throw Error(fmt::format("the policy chose {}.", number));
      }
      return true;
    }
    const auto shared = std::ranges::find(own, action[0], [](u32 i) -> double { return i; });
    if (shared == own.end())
      throw Error(fmt::format("the policy chose action {}, which not both have.", action[0]));
    action[0] = static_cast<double>(shared - own.begin());
    return true;
  };
}

void Player::record(u32 side, std::span<const Tester> testers, Trajectories& rolled,
                    std::span<EpisodePair> pairs) {
  const RowLayout& layout = recorder_.layout();
  const std::size_t width = layout.action_width();
  const std::size_t numbers = recorder_.raw_size();
  const std::size_t steps = std::reduce(rolled.steps.begin(), rolled.steps.end(), std::size_t{0});
  const auto is_listed = [&](double action) {
    return action >= 0 && action < static_cast<double>(layout.listed_actions.size());
  };
  bool fits = rolled.steps.size() == testers.size() && rolled.endings.size() == testers.size() &&
              rolled.rewards.size() == steps && rolled.actions.size() == steps * width &&
              rolled.observations.size() == (steps + testers.size()) * numbers &&
              (!layout.action_ranges.empty() || std::ranges::all_of(rolled.actions, is_listed));
  for (std::size_t i = 0; fits && i < testers.size(); ++i) {
    fits = rolled.endings[i] == Ending::kNone ? rolled.steps[i] == testers[i].length
                                              : rolled.steps[i] <= testers[i].length;
  }
  require(fits, systems_.descriptions()[side].name +
                    " rolled out episodes that do not fit their testers, or its own fields.");

  for (std::size_t i = 0, taken = 0; i < testers.size(); ++i) {
    for (TimeStep step; step.step <= rolled.steps[i]; ++step.step) {
      if (step.step > 0) {
        step.action = {&rolled.actions[taken * width], width};
        systems_.side(side).note_reward(step.reward = rolled.rewards[taken++]);
      }
      step.earlier_numbers = step.numbers;
      step.numbers = {&rolled.observations[(taken + i) * numbers], numbers};
      if (step.step == rolled.steps[i]) step.ending = rolled.endings[i];
      recorder_.record(step, pairs[i].sides[side], rolled.steps[i]);
    }
  }
  systems_.context().steps += steps;
}

std::size_t Player::hand_over(u32 side, std::span<const Tester> testers,
                              std::span<EpisodePair> pairs) {
  // A tester picks among the shared actions, which must then be the simulator's own.
  const Simulator::Description& description = systems_.descriptions()[side];
  const std::vector<u32>& own = systems_.side(side).own_actions();
  const bool has_own_order =
      own.empty() || (own.size() == description.actions.size() &&
                      std::ranges::adjacent_find(own, std::greater_equal()) == own.end());
  const bool has_own_ranges = std::ranges::equal(
      description.action_ranges, systems_.action_ranges(), [](const auto& a, const auto& b) {
        return static_cast<float>(a.low) == static_cast<float>(b.low) &&
               static_cast<float>(a.high) == static_cast<float>(b.high) && a.is_whole == b.is_whole;
      });
  if (recorder_.raw_size() == 0 || !recorder_.shows_resets() || !has_own_order || !has_own_ranges)
    return 0;
  // The simulator is likely to hold a copy too.
  const u64 most_rows = max_bytes_ / (2 * sizeof(double) * recorder_.raw_size());
  std::size_t done = 0;
  while (done < testers.size() && systems_.goes_on()) {
    std::size_t count = 1;
    for (u64 rows = testers[done].length; done + count < testers.size(); ++count) {
      rows += testers[done + count].length;
      if (rows > most_rows) break;
    }
    Trajectories rolled;
    if (!systems_.side(side).simulator().roll_out(testers.subspan(done, count), rolled)) break;
    record(side, testers.subspan(done, count), rolled, pairs.subspan(done));
    done += count;
  }
  return done;
}

std::vector<EpisodePair> Player::play(std::size_t count, std::span<const Tester> testers,
                                      const std::function<Actor(std::size_t pair)>& make_actor) {
  std::vector<EpisodePair> pairs(count);
  try {
    for (u32 side = 0; side < 2 && count > 0 && systems_.goes_on(); ++side) {
      if (only_side_.value_or(side) != side) continue;
      const std::size_t done = hand_over(side, testers, pairs);
      if (systems_.stopped()) break;
      std::vector<Actor> actors(std::min<std::size_t>(systems_.batch(side), count));
      const auto see = [&](TimeStep& step) {
        if (step.is_shown && recorder_.raw_size() == 0) systems_.encoder().name(side, step);
        recorder_.record(step, pairs[done + step.episode].sides[side]);
        Actor& actor = actors[step.episode % actors.size()];
        if (step.step == 0) actor = make_actor(done + step.episode);
        return step.ending == Ending::kNone && actor(step, step.action);
      };
      systems_.side(side).roll_out(static_cast<u32>(count - done), {see, recorder_.raw_size() > 0});
    }
  } catch (const std::exception& error) {
    systems_.fail(error);
  }
  if (systems_.stopped()) return {};
  if (count > 0) recorder_.complete(pairs);
  for (std::size_t i = 0; i < testers.size(); ++i)
    pairs[i].tester = std::make_shared<Tester>(testers[i]);
  return pairs;
}

std::vector<EpisodePair> Player::play(std::span<const Tester> testers) {
  return play(testers.size(), testers,
              [&](std::size_t pair) { return actor_for(testers[pair], recorder_.layout()); });
}

std::vector<EpisodePair> Player::play(const Agent& agent, u32 pairs, u32 length) {
  return play(pairs, {},
              [&](std::size_t) { return in_shared_terms(agent(), length, systems_.side(0)); });
}

}  // namespace tracegap::live
