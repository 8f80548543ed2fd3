#include "host/methods/same_seed/twins.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "host/core/text.hpp"

namespace tracegap::same_seed {
namespace {

/// So many playthroughs must fit in the memory at once.
constexpr u64 kPlaythroughsHeld = 8;
constexpr double kBoundlessGap = std::numeric_limits<double>::infinity();

void note_changes(std::span<const double> now, std::span<const double> before, Moment& moment) {
  for (u32 i = 0; i < now.size(); ++i) {
    const auto old_bits = std::bit_cast<u64>(before.empty() ? 0 : before[i]);
    const auto bits = std::bit_cast<u64>(now[i]);
    if (bits == old_bits) continue;
    moment.changes.emplace_back(i, now[i]);
    moment.view ^= hashed(hashed(0, i), old_bits) ^ hashed(hashed(0, i), bits);
  }
}

}  // namespace

Twins::Twins(live::LiveSystems& systems, const live::StepSettings& settings)
    : systems_(systems),
      settings_(settings),
      recorder_(systems, settings),
      is_whole_(recorder_.raw_size(), true) {
  for (u32 side = 0; side < 2 && !is_whole_.empty(); ++side) {
    for (std::size_t place = 0; const Field& field : systems.descriptions()[side].fields) {
      for (const std::size_t end = place + live::numbers_in({field}); place < end; ++place)
        is_whole_[place] = is_whole_[place] && field.is_whole;
    }
  }
}

std::optional<Playthrough> Twins::play_side(u32 side, const Route& route, const Steer& onwards,
                                            u64 most_steps) {
  Playthrough played{{route.seed}};
  u64 bytes = 0;
  const auto see = [&](live::TimeStep& step) {
    if (step.is_shown && is_whole_.empty()) systems_.encoder().name(side, step);
    Moment moment{{},
                  {std::string(step.symbol),
                   {step.mask.begin(), step.mask.end()},
                   step.ending,
                   live::coarsened_reward(step.reward, settings_.matching.reward_digits)},
                  step.earlier_numbers.empty() ? step.symbol_hash : played.moments.back().view};
    note_changes(step.numbers, step.earlier_numbers, moment);
    bytes += std::span(moment.changes).size_bytes() + step.symbol.size();
    const u64 view = played.moments.emplace_back(std::move(moment)).view;
    if (step.ending != Ending::kNone || step.step == most_steps ||
        bytes > settings_.max_memory / kPlaythroughsHeld)
      return false;
    if (step.step < route.actions.size()) {
      std::ranges::copy(route.actions[step.step], step.action.begin());
    } else if (!onwards || !onwards(step, view)) {
      return false;
    }
    played.route.actions.emplace_back(step.action.begin(), step.action.end());
    return true;
  };
  try {
    if (!systems_.goes_on()) return std::nullopt;
    systems_.side(side).simulator().seed(route.seed);
    if (systems_.side(side).roll_out(1, {see, !is_whole_.empty()})) return played;
  } catch (const std::exception& error) {
    systems_.fail(error);
  }
  return std::nullopt;
}

bool Twins::are_apart(double a, double b, bool is_whole) const {
  if (is_whole || !std::isfinite(a) || !std::isfinite(b))
    return a != b && (!std::isnan(a) || !std::isnan(b));
  return std::abs(a - b) > settings_.atol + settings_.rtol * std::max(std::abs(a), std::abs(b));
}

TwinEpisodes Twins::compared(Playthrough first, Playthrough second) const {
  TwinEpisodes twins{{std::move(first), std::move(second)}};
  Parting at;
  at.numbers.fill(std::vector<double>(is_whole_.size()));
  // A gap is held against the largest size so far, or it would seem to jump wherever a number
  // passes 0. The reward's is last.
  std::vector<double> sizes(is_whole_.size() + 1);
  bool have_parted = false;
  const auto hold = [&](double a, double b, bool is_whole, double& size) {
    const bool is_apart = are_apart(a, b, is_whole);
    have_parted = have_parted || is_apart;
    if (is_whole || !std::isfinite(a - b)) {
      if (is_apart) at.gap = kBoundlessGap;
      return;
    }
    size = std::max({size, std::abs(a), std::abs(b)});
    if (a != b)
      at.gap = std::max(at.gap, std::abs(a - b) / (settings_.atol + settings_.rtol * size));
  };
  const bool compares_rewards = systems_.compares_rewards();
  const auto& [one, other] = twins.sides;
  for (; at.step < std::min(one.moments.size(), other.moments.size()); ++at.step) {
    at.gap_before = at.gap;
    const std::array both{&one.moments[at.step], &other.moments[at.step]};
    for (u32 side = 0; side < 2; ++side) {
      for (const auto& [place, value] : both[side]->changes) at.numbers[side][place] = value;
    }
    for (const Moment* moment : both) {
      for (const auto& [place, value] : moment->changes)
        hold(at.numbers[0][place], at.numbers[1][place], is_whole_[place], sizes[place]);
    }
    const live::Observation& a = both[0]->shown;
    const live::Observation& b = both[1]->shown;
    if (compares_rewards) hold(a.reward.value_or(0), b.reward.value_or(0), false, sizes.back());
    if (a.symbol != b.symbol || a.mask != b.mask || a.ending != b.ending) {
      at.gap = kBoundlessGap;
    } else if (!have_parted) {
      continue;
    }
    for (Playthrough& side : twins.sides) {
      side.moments.resize(at.step + 1);
      side.route.actions.resize(at.step);
    }
    twins.parting = std::move(at);
    break;
  }
  return twins;
}

std::optional<TwinEpisodes> Twins::play(const Route& route, const Steer& onwards) {
  auto first = play_side(0, route, onwards, systems_.context().steps_left() / 2);
  if (!first) return std::nullopt;
  auto second = play_side(1, first->route, {}, RunContext::kUnlimited);
  if (!second) return std::nullopt;
  return compared(std::move(*first), std::move(*second));
}

bool Twins::repeat(const TwinEpisodes& parted) {
  for (u32 side = 0; side < 2; ++side) {
    const auto again = play_side(side, parted.route(), {}, RunContext::kUnlimited);
    if (!again) return false;
    const TwinEpisodes own = compared(parted.sides[side], *again);
    // A repeat that lies within the tolerance of both sides has moved too.
    if (!own.parting && compared(parted.sides[1 - side], *again).parting) continue;
    const FirstDifference change = describe(own.parting ? own : parted);
    throw Error(fmt::format(
        "the {} system, {}, does not repeat itself. Reset twice with seed {} and given the same "
        "actions, it showed another {} {}. Let the seed at reset decide all of an episode, or "
        "leave `same_seed` out.",
        side == 0 ? "first" : "second", systems_.descriptions()[side].name, change.seed,
        change.fields[0].field,
        change.actions.empty() ? "at reset" : "at step " + grouped(change.actions.size())));
  }
  return true;
}

FirstDifference Twins::describe(const TwinEpisodes& parted) const {
  using Value = ExampleTransition::Value;
  FirstDifference found{parted.route().seed};
  const std::vector<std::string>& listed = layout().listed_actions;
  for (const Action& action : parted.route().actions) {
    found.actions.push_back(listed.empty() ? Value{"", action}
                                           : Value{listed[static_cast<std::size_t>(action[0])]});
  }
  const auto add_numbers = [&](std::string name, double a, double b) {
    found.fields.push_back({std::move(name), {Value{"", {a}}, Value{"", {b}}}});
  };
  const auto add_names = [&](std::string name, const std::string& a, const std::string& b) {
    if (a != b) found.fields.push_back({std::move(name), {Value{a}, Value{b}}});
  };
  const auto numbers = parted.parting.value_or(Parting()).numbers;
  for (std::size_t first = 0; const Field& field : systems_.descriptions()[0].fields) {
    if (numbers[0].empty()) break;
    FirstDifference::Frames frames{"observation" + field.path, field.shape};
    for (std::size_t cell = 0, size = live::numbers_in({field}); cell < size; ++cell, ++first) {
      for (u32 side = 0; side < 2; ++side) frames.cells[side].push_back(numbers[side][first]);
      if (!are_apart(numbers[0][first], numbers[1][first], is_whole_[first])) continue;
      frames.differing.push_back(cell);
      add_numbers(frames.field + live::subscript(field.shape, cell), numbers[0][first],
                  numbers[1][first]);
    }
    if (!frames.differing.empty() &&
        std::ssize(field.shape) - std::ranges::count(field.shape, 1) > 1)
      found.frames.push_back(std::move(frames));
  }
  const live::Observation& a = parted.sides[0].moments.back().shown;
  const live::Observation& b = parted.sides[1].moments.back().shown;
  add_names("observation", a.symbol, b.symbol);
  if (systems_.compares_rewards() && are_apart(a.reward.value_or(0), b.reward.value_or(0), false))
    add_numbers("reward", a.reward.value_or(0), b.reward.value_or(0));
  constexpr std::array kEndings{"none", "terminated", "truncated"};
  add_names("ending", kEndings[static_cast<std::size_t>(a.ending)],
            kEndings[static_cast<std::size_t>(b.ending)]);
  if (a.ending == b.ending) {
    add_names("mask", fmt::format("{:d}", fmt::join(a.mask, "")),
              fmt::format("{:d}", fmt::join(b.mask, "")));
  }
  return found;
}

}  // namespace tracegap::same_seed
