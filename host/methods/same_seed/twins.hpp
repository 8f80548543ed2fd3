// Episodes of two simulators under one seed and the same actions, and where they part.
#pragma once

#include <optional>
#include <utility>

#include "host/systems/live/recorder.hpp"

namespace tracegap::same_seed {

/// A shared action's index, or its numbers.
using Action = std::vector<double>;

/// All that decides an episode.
struct Route {
  u64 seed = 0;
  std::vector<Action> actions{};
};

/// What one step showed. The reset is step 0.
struct Moment {
  /// The places and values of the numbers that changed. Before the reset all are 0.
  std::vector<std::pair<u32, double>> changes{};
  /// Its symbol is empty where there are numbers.
  live::Observation shown{};
  /// A hash of the numbers or the symbol.
  u64 view = 0;
};

struct Playthrough {
  Route route;
  std::vector<Moment> moments{};
};

struct Parting {
  u32 step = 0;
  /// The widest gap before that step and at it, in tolerances.
  double gap_before = 0;
  double gap = 0;
  std::array<std::vector<double>, 2> numbers{};

  /// Otherwise the gap grew by degrees, as rounding does in a chaotic system.
  [[nodiscard]] bool is_abrupt() const { return gap > 100 * gap_before; }
};

struct TwinEpisodes {
  /// They are cut at the parting, if there is one.
  std::array<Playthrough, 2> sides;
  std::optional<Parting> parting{};

  [[nodiscard]] const Route& route() const { return sides[0].route; }
  [[nodiscard]] std::size_t length() const { return route().actions.size(); }
};

/// Writes the step's next action, or returns false to end the episode.
using Steer = std::function<bool(live::TimeStep& step, u64 view)>;

/// The sides play in turn, so they may be one object. Once the run stops, nothing is returned.
class Twins {
 public:
  /// The systems must outlive this. Throws `Error` if their observations do not match.
  Twins(live::LiveSystems& systems, const live::StepSettings& settings);

  /// Follows the route, and then `onwards` on the first side, as far as the budget allows.
  std::optional<TwinEpisodes> play(const Route& route, const Steer& onwards = {});
  /// Plays each side once more. Throws `Error` if one does not repeat itself.
  bool repeat(const TwinEpisodes& parted);

  [[nodiscard]] FirstDifference describe(const TwinEpisodes& parted) const;
  [[nodiscard]] const live::RowLayout& layout() const { return recorder_.layout(); }

 private:
  std::optional<Playthrough> play_side(u32 side, const Route& route, const Steer& onwards,
                                       u64 most_steps);
  [[nodiscard]] TwinEpisodes compared(Playthrough first, Playthrough second) const;
  [[nodiscard]] bool are_apart(double a, double b, bool is_whole) const;

  live::LiveSystems& systems_;
  live::StepSettings settings_;
  live::Recorder recorder_;
  /// For each number, whether both sides hold it to be whole.
  std::vector<bool> is_whole_;
};

}  // namespace tracegap::same_seed
