// The tester that gathers episodes where the model is in doubt.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "host/tools/refine/repairs.hpp"

namespace tracegap::refining {

/// Chooses the actions of a batch of episodes. It follows each one's belief under the present
/// tables, and heads for the rows whose visits are worth most.
class GatheringGuide {
 public:
  struct Setting {
    /// Those that the system takes.
    std::vector<u32> actions;
    u32 horizon;
    /// Whether a symbol ends an episode.
    std::function<bool(u32)> ends;
  };

  /// With null tables, it acts at random. All but the repairs must outlive it.
  GatheringGuide(const Setting& setting, Random& random, const Tables* tables,
                 const std::vector<Repair>& repairs);

  /// The most episodes that should share one plan.
  [[nodiscard]] u32 most_at_once(u64 episodes_so_far) const;

  void begin(u32 episodes);
  void see(u32 episode, IndexedStep step);
  /// Gives a place in the setting's actions. Steps count from 0, and episodes take each in turn.
  u32 choose(u32 episode, u32 step);

 private:
  void plan(u32 step);

  const Setting& setting_;
  Random& random_;
  const Tables* tables_;
  std::unique_ptr<Operators> operators_;
  /// By row: how much it is in doubt, and its visits so far.
  std::vector<double> doubts_;
  std::vector<double> visits_;
  double random_share_ = 1;
  /// How far ahead it plans.
  u32 depth_ = 0;

  bool is_random_ = true;
  u32 planned_step_ = kNone;
  /// By steps left, action and state.
  std::vector<double> values_;
  /// By episode.
  std::vector<std::vector<double>> beliefs_;
  std::vector<double> scratch_;
};

}  // namespace tracegap::refining
