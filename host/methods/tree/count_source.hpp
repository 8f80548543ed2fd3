// Where counts come from: models on either device, or live simulators.
#pragma once

#include <algorithm>
#include <bit>
#include <functional>

#include "host/methods/tree/tree.hpp"
#include "kernels/counts.hpp"

namespace tracegap {

struct Round {
  u64 first_episode;
  u64 episodes;  ///< At most `kernels::kMaxRoundEpisodes`.
  u32 cohort;    ///< As in `kernels::TreeView`.
};

/// A cohort of at most about this size. Very small ones would leave vector lanes empty.
inline u32 cohort_near(u64 size) {
  return static_cast<u32>(std::bit_floor(std::clamp<u64>(size, 4, kernels::kMaxCohort)));
}

/// Turns a frozen tree into counts. A round is one `freeze`, any number of `run`s, and a `collect`.
/// An action may depend on the history and on the tester's own draws, but on nothing hidden.
class CountSource {
 public:
  CountSource() = default;
  CountSource(const CountSource&) = delete;
  CountSource& operator=(const CountSource&) = delete;
  virtual ~CountSource() = default;

  /// The tree must stay as it is until `collect`.
  virtual void freeze(const Tree& tree, const Round& round) = 0;
  /// Runs the round's episodes `first` to `first + count - 1`.
  virtual void run(u64 first, u64 count) = 0;
  /// The round's counts, valid until the next `freeze`.
  virtual const kernels::Counts& collect() = 0;
  /// About how many steps of an episode fit a `run` that a person would not have to wait for.
  [[nodiscard]] virtual u64 steps_per_launch() const = 0;
};

struct PlayedRound {
  const kernels::Counts& counts;
  u64 episodes;
  bool interrupted;
};

/// Asks `keep_going` many times a second, with the number of the next episode. A round that is
/// interrupted still counts as far as it got.
PlayedRound play_round(CountSource& source, const Tree& tree, const Round& round,
                       const std::function<bool(u64 next_episode)>& keep_going);

}  // namespace tracegap
