// Small numeric simulators, made from two functions.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "tracegap/tracegap.hpp"

namespace tracegap::test {

/// One episode.
struct World {
  std::mt19937_64* random;
  std::vector<double> shown{};
  double hidden = 0;
  int time = 0;
  double reward = 0;
  Ending ending = Ending::kNone;
  /// For a system that hides more than one number.
  std::vector<double> state{};

  [[nodiscard]] double uniform() const { return static_cast<double>((*random)() >> 11) * 0x1p-53; }
  [[nodiscard]] double normal() const { return std::normal_distribution()(*random); }
};

struct Physics {
  Simulator::Description description;
  std::function<void(World&)> reset;
  /// Takes the index of a listed action, or the first number of a continuous one.
  std::function<void(World&, double action)> step;
  /// If set, it has a reference. This comes after `shown` is set to the observation.
  std::function<void(World&)> restore{};

  [[nodiscard]] Physics restored(const std::function<void(World&)>& how = [](World&) {}) const {
    return {description, reset, step, how};
  }
  /// The same, and then this after each step.
  [[nodiscard]] Physics then(const std::function<void(World&, double action)>& more) const {
    return {description, reset,
            [first = step, more](World& world, double action) {
              first(world, action);
              more(world, action);
            },
            restore};
  }
};

class WorldSimulator final : public Simulator {
 public:
  explicit WorldSimulator(Physics physics) : physics_(std::move(physics)) {}

  std::uint64_t steps = 0;

  [[nodiscard]] Description describe() const override { return physics_.description; }
  void seed(std::uint64_t seed) override { random_.seed(seed); }
  std::string observation_name(std::uint64_t number) override { return std::to_string(number); }
  std::span<const double> observed_numbers(std::size_t episode) override {
    return worlds_[episode].shown;
  }

  void reset(std::span<Sighting> shown) override {
    worlds_.assign(shown.size(), {&random_});
    for (std::size_t i = 0; i < shown.size(); ++i) {
      physics_.reset(worlds_[i]);
      shown[i] = sighting_of(worlds_[i]);
    }
  }

  std::shared_ptr<Simulator> reference() override {
    return physics_.restore ? std::make_shared<WorldSimulator>(physics_) : nullptr;
  }
  void restore(std::span<const double> observations, std::span<Sighting> shown) override {
    const std::size_t width = observations.size() / shown.size();
    worlds_.assign(shown.size(), {&random_});
    for (std::size_t i = 0; i < shown.size(); ++i) {
      const std::span<const double> own = observations.subspan(i * width, width);
      worlds_[i].shown.assign(own.begin(), own.end());
      physics_.restore(worlds_[i]);
    }
  }

  void step(std::span<const std::uint32_t> actions, std::span<Sighting> shown) override {
    for (std::size_t i = 0; i < shown.size(); ++i) {
      if (actions[i] != kIdle) shown[i] = advance(worlds_[i], actions[i]);
    }
  }

  void step_continuous(std::span<const double> actions, std::span<Sighting> shown) override {
    for (std::size_t i = 0; i < shown.size(); ++i) {
      if (!std::isnan(actions[i])) shown[i] = advance(worlds_[i], actions[i]);
    }
  }

 private:
  /// With no fields, its first number is its symbol.
  [[nodiscard]] Sighting sighting_of(const World& world) const {
    const bool has_symbols = physics_.description.fields.empty();
    return {has_symbols ? static_cast<std::uint64_t>(world.shown[0]) : 0, world.reward,
            world.ending};
  }

  Sighting advance(World& world, double action) {
    ++steps;
    ++world.time;
    physics_.step(world, action);
    return sighting_of(world);
  }

  Physics physics_;
  std::mt19937_64 random_;
  std::vector<World> worlds_;
};

inline std::shared_ptr<WorldSimulator> simulator_of(Physics physics) {
  return std::make_shared<WorldSimulator>(std::move(physics));
}

/// A mass on a spring, pushed by a continuous force. It shows its place and speed, and its episode
/// ends when it strays, or at step 60.
inline Physics spring(double stiffness = 1, double noise = 0) {
  return {{.name = "spring",
           .actions = {},
           .batch = 8,
           .fields = {{"", {2}}},
           .action_ranges = {{-1, 1}}},
          [](World& world) { world.shown = {world.uniform() - 0.5, world.uniform() - 0.5}; },
          [=](World& world, double force) {
            double& place = world.shown[0];
            double& speed = world.shown[1];
            speed += 0.1 * (force - stiffness * std::sin(place)) + noise * world.normal();
            place += 0.1 * speed;
            world.reward = -place * place;
            if (world.time == 60) world.ending = Ending::kTruncated;
            if (std::abs(place) > 1.5) world.ending = Ending::kTerminated;
          }};
}

/// A fair coin at each of `length` steps, as a symbol.
inline Physics coins(int length) {
  const auto toss = [](World& world) { world.shown = {world.uniform() < 0.5 ? 0.0 : 1.0}; };
  return {{"coins", Symbols(2), 8}, toss, [=](World& world, double) {
            toss(world);
            if (world.time == length) world.ending = Ending::kTerminated;
          }};
}

/// A hidden draw sets a whole episode's drift and its chance of ending, so its steps are far from
/// independent.
inline Physics moody() {
  return {{.name = "moody", .actions = Symbols(3), .batch = 5, .fields = {{"", {1}}}},
          [](World& world) {
            world.hidden = world.normal();
            world.shown = {0};
          },
          [](World& world, double action) {
            world.shown[0] +=
                0.3 * world.hidden + 0.1 * (action - 1) + 0.05 * world.normal() / world.uniform();
            world.reward = world.hidden > 1 ? 1 : 0;
            if (world.uniform() < (world.hidden > 0 ? 0.15 : 0.02))
              world.ending = Ending::kTerminated;
          }};
}

/// A walk whose state is all that it shows. Its noise is skewed, and grows away from the middle.
inline Physics walk(double noise, double stride = 0.4) {
  return {{.name = "walk", .actions = Symbols(2), .batch = 8, .fields = {{"", {1}}}},
          [](World& world) { world.shown = {world.uniform() - 0.5}; },
          [=](World& world, double action) {
            double& place = world.shown[0];
            place += stride * (action - 0.5) + 0.01 -
                     noise * (1 + std::abs(place)) * (1 + std::log(world.uniform()));
            if (std::abs(place) > 2) world.ending = Ending::kTerminated;
          },
          [](World&) {}};
}

/// The same as symbols, so that the tree runs too.
inline Physics moody_coins() {
  return {{"moody coins", Symbols(2), 7},
          [](World& world) {
            world.hidden = world.uniform();
            world.shown = {0};
          },
          [](World& world, double action) {
            world.shown[0] = world.uniform() < world.hidden ? 1 + action : 0;
            world.reward = world.shown[0] == 2 ? 0.5 : 0;
            if (world.uniform() < 0.2 * world.hidden) world.ending = Ending::kTerminated;
          }};
}

/// A dot that walks along a row of a 12 by 12 picture, in the second of two channels.
inline Physics picture(int row = 3) {
  const auto draw = [row](World& world) {
    world.shown.assign(std::size_t{12} * 12 * 2, 0);
    world.shown[(row * 12 + static_cast<int>(world.hidden)) * 2 + 1] = 1;
  };
  return {{.name = "picture",
           .actions = Symbols(2),
           .batch = 8,
           .fields = {{"['screen']", {12, 12, 2}}}},
          draw,
          [=](World& world, double action) {
            world.hidden = std::clamp(world.hidden + 2 * action - 1, 0.0, 11.0);
            draw(world);
            if (world.time == 30) world.ending = Ending::kTruncated;
          }};
}

}  // namespace tracegap::test
