// What picks the actions when simulators are tested on their transitions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace tracegap {

enum class Ending : std::uint8_t { kNone, kTerminated, kTruncated };

/// A tester as plain data, so that a finding can keep it and a simulator can run it on a device of
/// its own. docs/transitions.md defines the action that it takes at each step.
struct Tester {
  static constexpr std::size_t kMostPhases = 4;

  struct Phase {
    /// It serves the steps before this one, counting from 0. The last phase serves all the rest.
    std::uint32_t until = 0;
    std::uint32_t seed = 0;
    /// The chance, at each step, of drawing afresh. In between, a draw is held.
    float redraw = 1;
    /// The chance that a draw is a random action. Otherwise the feedback acts.
    float random = 1;

    bool operator==(const Phase&) const = default;
  };

  /// The most actions that it takes.
  std::uint32_t length = 0;
  /// From 1 to `kMostPhases`.
  std::vector<Phase> phases{};
  /// Linear feedback, or empty. A row for each listed action, or each number of a continuous one,
  /// holds a weight for each number of the observation and then a constant.
  std::vector<float> weights{};

  bool operator==(const Tester&) const = default;
};

/// What an episode has just shown. The views last for one call.
struct Seen {
  /// The actions taken so far.
  std::uint32_t step = 0;
  /// Where both systems show numbers: all their fields, end to end.
  std::span<const double> numbers{};
  /// Where they do not. Both are empty at a reset that shows nothing.
  std::string_view symbol{};
  double reward = 0;
  /// For each of the first system's actions, whether it is on offer. Empty with no mask.
  std::span<const std::uint8_t> mask{};
};

/// Plays one episode, and may remember it. It writes the index of one of the first system's listed
/// actions, or the numbers of a continuous one. Returning false ends the episode instead.
using Actor = std::function<bool(const Seen& seen, std::span<double> action)>;
/// A policy of the user's own, such as a trained one. It is called for each episode, on either
/// side. Episodes run side by side, so actors may share nothing but a source of random numbers.
using Agent = std::function<Actor()>;

}  // namespace tracegap
