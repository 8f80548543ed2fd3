// Simulators with a planted fault, drawn from a seed, for judging the critic's heuristics.
#pragma once

#include <array>
#include <numbers>

#include "host/core/hashing.hpp"
#include "tests/support/worlds.hpp"

namespace tracegap::ablation::simulators {

using test::Physics;
using test::World;

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : seed_(seed) {}

  std::uint64_t word() { return hashed(seed_, ++drawn_); }
  int from(int low, int high) { return low + static_cast<int>(word() % (high - low + 1)); }
  double between(double low, double high) {
    return std::lerp(low, high, static_cast<double>(word() >> 11) * 0x1p-53);
  }
  double about(double value) { return value * between(0.85, 1.15); }

 private:
  std::uint64_t seed_;
  std::uint64_t drawn_ = 0;
};

inline Simulator::Description described(std::size_t actions, std::vector<std::size_t> shape,
                                        bool is_whole = false) {
  return {.name = "generated",
          .actions = Symbols(actions),
          .fields = {{"", std::move(shape), is_whole}},
          .has_rewards = true};
}

inline void end_if(World& world, bool terminates, int time_limit) {
  if (world.time == time_limit) world.ending = Ending::kTruncated;
  if (terminates) world.ending = Ending::kTerminated;
}

/// A pole that is balanced on a cart.
struct Pole {
  explicit Pole(Dice& dice)
      : gravity(dice.about(9.8)), force(dice.about(10)), length(dice.about(0.5)) {}

  double gravity;
  double force;
  double length;
  double widest_angle = 0.21;
  double track = 2.4;
  double start = 0.1;
  int time_limit = 200;
  bool hides_speeds = false;

  void show(World& world) const {
    world.shown = hides_speeds ? std::vector{world.state[0], world.state[2]} : world.state;
  }

  [[nodiscard]] Physics physics() const {
    return {described(2, {hides_speeds ? 2U : 4U}),
            [*this](World& world) {
              for (int i = 0; i < 4; ++i) world.state.push_back(start * (world.uniform() - 0.5));
              show(world);
            },
            [*this](World& world, double action) {
              std::vector<double>& state = world.state;
              const double cos = std::cos(state[2]);
              const double sin = std::sin(state[2]);
              const double push =
                  (force * (2 * action - 1) + 0.1 * length * state[3] * state[3] * sin) / 1.1;
              const double spin =
                  (gravity * sin - cos * push) / (length * (4.0 / 3 - cos * cos / 11));
              const std::array rates{state[1], push - length * spin * cos / 11, state[3], spin};
              for (std::size_t i = 0; i < 4; ++i) state[i] += 0.02 * rates[i];
              show(world);
              world.reward = 1;
              end_if(world, std::abs(state[0]) > track || std::abs(state[2]) > widest_angle,
                     time_limit);
            }};
  }
};

/// A pendulum under a continuous torque. It shows its angle as a cosine and a sine.
struct Pendulum {
  explicit Pendulum(Dice& dice) : gravity(dice.about(15)), top_speed(dice.about(7)) {}

  double gravity;
  double top_speed;
  double motor = 3;
  double drag = 0;
  double torque_cost = 0.001;
  double noise = 0;
  bool clips_first = true;

  static void show(World& world) {
    world.shown = {std::cos(world.state[0]), std::sin(world.state[0]), world.state[1]};
  }

  [[nodiscard]] Physics physics() const {
    Simulator::Description description = described(0, {3});
    description.action_ranges = {{-2, 2}};
    return {description,
            [](World& world) {
              world.state = {2 * std::numbers::pi * world.uniform(), 2 * world.uniform() - 1};
              show(world);
            },
            [*this](World& world, double torque) {
              double& angle = world.state[0];
              double& speed = world.state[1];
              const double tilt = std::remainder(angle, 2 * std::numbers::pi);
              world.reward = -tilt * tilt - 0.1 * speed * speed - torque_cost * torque * torque;
              const double free =
                  speed + noise * world.normal() +
                  0.05 * (gravity * std::sin(angle) + motor * torque - drag * speed);
              speed = std::clamp(free, -top_speed, top_speed);
              angle += 0.05 * (clips_first ? speed : free);
              show(world);
              end_if(world, false, 200);
            }};
  }
};

/// A car that must rock its way out of a valley.
struct Car {
  explicit Car(Dice& dice) : force(dice.about(0.0014)) {}

  double force;
  double top_speed = 0.07;
  double goal_pays = -1;
  bool wall_stops = true;

  [[nodiscard]] Physics physics() const {
    return {described(3, {2}), [](World& world) { world.shown = {0.2 * world.uniform() - 0.6, 0}; },
            [*this](World& world, double action) {
              double& place = world.shown[0];
              double& speed = world.shown[1];
              speed = std::clamp(speed + (action - 1) * force - 0.0025 * std::cos(3 * place),
                                 -top_speed, top_speed);
              place = std::max(place + speed, -1.2);
              if (wall_stops && place == -1.2) speed = 0;
              world.reward = place >= 0.5 ? goal_pays : -1;
              end_if(world, place >= 0.5, 150);
            }};
  }
};

/// Masses in a row, joined by springs. Each action pushes one. It shows the places, then the
/// speeds.
struct Chain {
  static constexpr std::size_t kMasses = 7;

  explicit Chain(Dice& dice) {
    for (double& each : stiffness) each = dice.between(1, 3);
  }

  std::array<double, kMasses> stiffness{};
  double noise = 0;

  [[nodiscard]] Physics physics() const {
    return {described(kMasses, {2 * kMasses}),
            [](World& world) {
              for (std::size_t i = 0; i < 2 * kMasses; ++i)
                world.shown.push_back(world.uniform() - 0.5);
            },
            [*this](World& world, double action) {
              double* places = world.shown.data();
              double* speeds = places + kMasses;
              speeds[static_cast<std::size_t>(action)] += 0.1;
              for (std::size_t i = 0; i < kMasses; ++i) {
                const double pull = stiffness[i] * (places[i] - (i > 0 ? places[i - 1] : 0));
                speeds[i] += noise * world.normal() - 0.1 * pull;
                if (i > 0) speeds[i - 1] += 0.1 * pull;
              }
              for (std::size_t i = 0; i < kMasses; ++i) places[i] += 0.1 * speeds[i];
              end_if(world, false, 20);
            }};
  }
};

/// A slippery grid with random walls. It shows the cell's number as a symbol.
struct Maze {
  static constexpr int kSide = 7;

  explicit Maze(Dice& dice) : walls(dice.word()) {}

  std::uint64_t walls;
  double slip = 0.2;
  /// The wall under this cell, or -1, is there if it would not be, and otherwise missing.
  int odd_wall = -1;
  /// Moving right from this cell, or -1, pays.
  int prize = -1;

  [[nodiscard]] Physics physics() const {
    return {
        {.name = "generated", .actions = Symbols(4), .has_rewards = true},
        [](World& world) { world.shown = {std::floor(kSide * world.uniform())}; },
        [*this](World& world, double action) {
          const auto cell = static_cast<int>(world.shown[0]);
          const auto way = static_cast<int>(world.uniform() < slip ? 4 * world.uniform() : action);
          const int row = std::clamp(cell / kSide + std::array{0, 1, 0, -1}[way], 0, kSide - 1);
          const int column = std::clamp(cell % kSide + std::array{1, 0, -1, 0}[way], 0, kSide - 1);
          const int next = row * kSide + column;
          const bool is_odd = std::min(cell, next) == odd_wall && std::abs(cell - next) == kSide;
          if ((hashed(walls, cell + next) % 8 == 0) == is_odd) world.shown[0] = next;
          world.reward = cell == prize && action == 0 ? 0 : -1;
          end_if(world, next == kSide * kSide - 1, 40);
        }};
  }
};

/// On each stair one action climbs, and the others go down one. It shows the stair as a symbol.
struct Stairs {
  explicit Stairs(Dice& dice) : key(dice.word()) {}

  std::uint64_t key;
  double prize = 1;

  [[nodiscard]] Physics physics() const {
    return {{.name = "generated", .actions = Symbols(3), .has_rewards = true},
            [](World& world) { world.shown = {0}; },
            [*this](World& world, double action) {
              double& stair = world.shown[0];
              const auto climbs = hashed(key, static_cast<std::uint64_t>(stair)) % 3;
              stair = action == static_cast<double>(climbs) ? stair + 1 : std::max(stair - 1, 0.0);
              world.reward = stair == 12 ? prize : 0;
              end_if(world, stair == 12, 60);
            }};
  }
};

/// Twenty-one against a dealer. It shows the hand's sum, the dealer's card and whether it has an
/// ace.
struct Cards {
  /// With an ace and this sum, a draw counts as a win.
  double lucky_sum = 0;
  double dealer_stands = 17;

  static double card(World& world) { return std::min(std::floor(1 + 13 * world.uniform()), 10.0); }

  [[nodiscard]] Physics physics() const {
    return {described(2, {3}, true),
            [](World& world) {
              world.shown = {card(world) + 10, card(world), world.uniform() < 0.3 ? 1.0 : 0.0};
            },
            [*this](World& world, double hits) {
              double& sum = world.shown[0];
              if (hits != 0) sum += card(world);
              double dealer = world.shown[1];
              while (dealer < dealer_stands) dealer += card(world);
              if (hits != 0 && sum <= 21) return;
              const bool is_lucky = world.shown[2] == 1 && sum == lucky_sum;
              const bool wins = sum <= 21 && (dealer > 21 || sum > dealer);
              world.reward = sum == dealer && sum <= 21 ? (is_lucky ? 1 : 0) : wins ? 1 : -1;
              world.ending = Ending::kTerminated;
            }};
  }
};

/// Drops fall down a picture, and a cup catches them. A channel shows each.
struct Rain {
  static constexpr std::size_t kSide = 9;

  explicit Rain(Dice& dice) : chance(dice.about(0.3)) {}

  double chance;
  bool wraps = false;

  [[nodiscard]] Physics physics() const {
    const auto cup = [](const World& world) {
      return 2 * (kSide * (kSide - 1) + static_cast<std::size_t>(world.state[0])) + 1;
    };
    return {described(3, {kSide, kSide, 2}),
            [=](World& world) {
              world.state = {4};
              world.shown.assign(2 * kSide * kSide, 0);
              world.shown[cup(world)] = 1;
            },
            [=, *this](World& world, double action) {
              world.shown[cup(world)] = 0;
              std::shift_right(world.shown.begin(), world.shown.end(), 2 * kSide);
              std::fill_n(world.shown.begin(), 2 * kSide, 0);
              const auto column = static_cast<std::size_t>(kSide * world.uniform());
              world.shown[2 * column] = world.uniform() < chance ? 1 : 0;
              const double place = world.state[0] + action - 1;
              world.state[0] =
                  wraps ? std::fmod(place + kSide, kSide) : std::clamp(place, 0.0, kSide - 1.0);
              world.shown[cup(world)] = 1;
              world.reward = world.shown[cup(world) - 1];
              end_if(world, false, 30);
            }};
  }
};

/// With this chance, an action comes a step late.
inline Physics with_lag(Physics physics, double chance) {
  physics.step = [chance, step = physics.step](World& world, double action) {
    const double last = std::exchange(world.hidden, action);
    step(world, world.time > 1 && world.uniform() < chance ? last : action);
  };
  return physics;
}

struct Problem {
  Physics first;
  Physics second;
  /// A right finding's field matches this.
  std::string field;
};

template <class System, class Fault>
Problem planted(System system, std::string field, Fault fault) {
  const Physics first = system.physics();
  fault(system);
  return {first, system.physics(), std::move(field)};
}

template <class System>
System noisy(System system, double noise) {
  system.noise = noise;
  return system;
}

inline Problem changed_parameter(std::uint64_t seed) {
  Dice dice(seed);
  const double factor = 1 + dice.about(0.01);
  Pole pole(dice);
  switch (seed % 5) {
    case 0:
      return planted(pole, "[13]", [&](Pole& port) { port.gravity *= 1 + (factor - 1) / 5; });
    case 1:
      pole.hides_speeds = true;
      return planted(pole, "observation", [&](Pole& port) { port.gravity *= factor; });
    case 2:
      return planted(Pendulum(dice), "observation",
                     [&](Pendulum& port) { port.drag = (factor - 1) / 5; });
    case 3:
      return planted(Pendulum(dice), "reward", [&](Pendulum& port) { port.torque_cost *= 2; });
    default:
      return planted(Chain(dice), R"(\[(4|5|11|12)\])",
                     [&](Chain& port) { port.stiffness[5] *= factor; });
  }
}

inline Problem changed_under_noise(std::uint64_t seed) {
  Dice dice(seed);
  const double more = dice.about(1);
  const Pendulum pendulum = noisy(Pendulum(dice), 0.05);
  switch (seed % 5) {
    case 4:
      return planted(pendulum, "observation",
                     [&](Pendulum& port) { port.motor *= 1 + 0.1 * more; });
    case 0:
      return planted(pendulum, "observation",
                     [&](Pendulum& port) { port.noise *= 1 + 0.25 * more; });
    case 1:
      return planted(pendulum, "observation",
                     [&](Pendulum& port) { port.gravity *= 1 + 0.05 * more; });
    case 2:
      return planted(noisy(Chain(dice), 0.01), R"(\[(4|5|11|12)\])",
                     [&](Chain& port) { port.stiffness[5] *= 1 + 0.12 * more; });
    default:
      return planted(Pole(dice), "observation", [&](Pole& port) { port.start *= 1 + 0.3 * more; });
  }
}

inline Problem rare_region(std::uint64_t seed) {
  Dice dice(seed);
  switch (seed % 4) {
    case 0:
      return planted(Car(dice), "1", [](Car& port) { port.wall_stops = false; });
    case 1:
      return planted(Car(dice), "observation", [](Car& port) { port.top_speed = 0.04; });
    case 2:
      return planted(Pendulum(dice), "[01]", [](Pendulum& port) { port.clips_first = false; });
    default:
      const Physics pendulum = Pendulum(dice).physics();
      const double angle = dice.between(-3, 3);
      return {pendulum, pendulum.then([=](World& world, double) {
                if (std::cos(world.state[0] - angle) > 0.97 && world.state[1] > 2)
                  world.shown[2] = world.state[1] *= 0.97;
              }),
              "2"};
  }
}

/// Gymnasium's pendulum, whose top speed few testers reach.
inline Problem late_clipping(std::uint64_t seed) {
  Dice dice(seed);
  Pendulum pendulum(dice);
  pendulum.gravity = 15;
  pendulum.top_speed = 8;
  return planted(pendulum, "[01]", [](Pendulum& port) { port.clips_first = false; });
}

/// Gymnasium's cart, whose track's end few testers reach with the pole still up.
inline Problem longer_track(std::uint64_t seed) {
  Dice dice(seed);
  Pole pole(dice);
  pole.time_limit = 500;
  return planted(pole, "ending", [](Pole& port) { port.track *= 1.04; });
}

inline Problem late_actions(std::uint64_t seed) {
  Dice dice(seed);
  const std::array systems{Rain(dice).physics(), Maze(dice).physics(), Pole(dice).physics(),
                           noisy(Pendulum(dice), 0.1).physics()};
  const std::size_t kind = seed % systems.size();
  return {systems[kind], with_lag(systems[kind], dice.about(std::array{0.2, 0.4, 0.03, 0.4}[kind])),
          kind == 0 ? ":, 1" : "observation|reward"};
}

inline Problem rare_rule(std::uint64_t seed) {
  Dice dice(seed);
  const int cell = dice.from(Maze::kSide, 4 * Maze::kSide);
  switch (seed % 5) {
    case 0:
      return planted(Maze(dice), "observation", [&](Maze& port) { port.odd_wall = cell; });
    case 1:
      return planted(Maze(dice), "reward", [&](Maze& port) { port.prize = cell; });
    case 2:
      return planted(Cards(), "reward", [&](Cards& port) { port.lucky_sum = dice.from(17, 20); });
    case 3:
      return planted(Rain(dice), ":, 1", [](Rain& port) { port.wraps = true; });
    default:
      return planted(Rain(dice), ":, 0", [](Rain& port) { port.chance *= 1.6; });
  }
}

inline Problem reward_or_ending(std::uint64_t seed) {
  Dice dice(seed);
  Pole pole(dice);
  const int step = dice.from(60, 90);
  switch (seed % 5) {
    case 0:
      return planted(pole, "ending", [](Pole& port) { port.widest_angle *= 1.06; });
    case 1:
      pole.time_limit = step;
      return planted(pole, "ending", [](Pole& port) { ++port.time_limit; });
    case 2:
      pole.track = 0.25;
      return planted(pole, "ending", [](Pole& port) { port.track *= 1.15; });
    case 3:
      return planted(Car(dice), "reward", [](Car& port) { port.goal_pays = 0; });
    default:
      const Physics coins = test::coins(50);
      return {coins, coins.then([=](World& world, double) {
                if (world.time == step / 2) world.shown = {0};
              }),
              "observation"};
  }
}

/// Only a tester that has learnt the system gets to the fault.
inline Problem hard_to_reach(std::uint64_t seed) {
  Dice dice(seed);
  Pole pole(dice);
  Car car(dice);
  switch (seed % 4) {
    case 0:
      pole.time_limit = dice.from(200, 400);
      return planted(pole, "ending", [](Pole& port) { ++port.time_limit; });
    case 1:
      pole.track = 1.5;
      return planted(pole, "ending", [](Pole& port) { port.track *= 1.1; });
    case 2:
      car.force *= 0.8;
      return planted(car, "reward", [](Car& port) { port.goal_pays = 0; });
    default:
      return planted(Stairs(dice), "reward", [](Stairs& port) { port.prize = 2; });
  }
}

}  // namespace tracegap::ablation::simulators
