#include "tests/support/recordings.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace tracegap::test {
namespace {

/// An observation, and then the action and the reward that came with it, and whether it ended.
using Row = std::array<double, 4>;

double action_for(const World& world, const Recording& how, double actions) {
  switch (how.policy) {
    case Recording::Policy::kNone:
      return 0;
    case Recording::Policy::kHeavyTailed:
      return heavy_tailed(world, actions);
    case Recording::Policy::kReacting:
      if (world.uniform() < 0.7) return std::fmod(std::abs(std::round(world.shown[0])), actions);
      [[fallthrough]];
    default:
      return std::floor(world.uniform() * actions);
  }
}

std::vector<Row> episode_of(const Physics& physics, const Recording& how, std::mt19937_64& random) {
  constexpr double kBlank = std::numeric_limits<double>::quiet_NaN();
  World world{&random};
  physics.reset(world);
  std::vector<Row> rows;
  if (physics.description.observed_at_reset) rows.push_back({world.shown[0], kBlank, kBlank, 0});
  do {
    const double action =
        action_for(world, how, static_cast<double>(physics.description.actions.size()));
    ++world.time;
    physics.step(world, action);
    rows.push_back(
        {world.shown[0], action, world.reward, world.ending == Ending::kTerminated ? 1.0 : 0.0});
  } while (world.time < how.length && world.ending == Ending::kNone &&
           world.uniform() >= how.stopping);
  return rows;
}

double draw_from(const std::vector<double>& chances, const World& world) {
  double left = world.uniform();
  std::size_t index = 0;
  while (index + 1 < chances.size() && left >= chances[index]) left -= chances[index++];
  return static_cast<double>(index);
}

}  // namespace

double heavy_tailed(const World& world, double count) {
  return std::floor(std::pow(count + 1, world.uniform())) - 1;
}

Log record(const Physics& physics, const Recording& how, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<std::vector<Row>> episodes(how.episodes);
  for (std::vector<Row>& episode : episodes) episode = episode_of(physics, how, random);
  if (how.is_sorted) {
    std::ranges::stable_sort(episodes, [](const auto& first, const auto& second) {
      const auto shown = [](const Row& row) { return row[0]; };
      return std::ranges::lexicographical_compare(first, second, {}, shown, shown);
    });
  }

  const auto named = [&](double symbol) {
    return how.is_renamed ? std::fmod(48'271 * symbol + 11, 1'000'003) : symbol;
  };
  std::array<std::vector<double>, 5> cells;
  for (std::size_t episode = 0; episode < episodes.size(); ++episode) {
    for (const auto& [observation, action, reward, ended] : episodes[episode]) {
      const std::array row{static_cast<double>(episode), named(observation), ended, named(action),
                           reward};
      for (std::size_t i = 0; i < row.size(); ++i) cells[i].push_back(row[i]);
    }
  }
  std::vector<LogColumn> columns{
      {"episode", cells[0]}, {"observation", cells[1]}, {"terminated", cells[2]}};
  if (how.policy != Recording::Policy::kNone) columns.push_back({"action", cells[3]});
  if (how.has_rewards) columns.push_back({"reward", cells[4]});
  return log_from_columns(columns, "log", {.complete = how.is_complete, .layout = Layout::kAfter});
}

AnySystem sampler_of(const Physics& physics, const Recording& how) {
  return sampler_system("sampler", [=](std::size_t count, std::uint64_t seed) {
    Recording drawn = how;
    drawn.episodes = static_cast<int>(count);
    return record(physics, drawn, seed);
  });
}

Physics physics_of(const DenseModel& model) {
  return {{"tables", Symbols(model.transitions.size()), 16, false},
          [model](World& world) {
            world.hidden = draw_from(model.start, world);
            world.shown = {0};
          },
          [model](World& world, double chosen) {
            const auto action = static_cast<std::size_t>(chosen);
            const auto state = [&] { return static_cast<std::size_t>(world.hidden); };
            world.hidden = draw_from(model.transitions[action][state()], world);
            world.shown[0] = draw_from(model.emissions[action][state()], world);
          }};
}

}  // namespace tracegap::test
