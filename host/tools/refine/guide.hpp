// The tester that gathers episodes where the model is in doubt.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "host/tools/refine/leads.hpp"

namespace tracegap::refining {

/// Chooses the actions of a batch of episodes. It follows each one's belief under the present
/// tables, and heads for the rows whose visits are worth most.
class Guide {
 public:
  struct Setting {
    /// Those that the system takes.
    std::vector<u32> actions;
    u32 horizon;
    /// Whether a symbol ends an episode.
    std::function<bool(u32)> ends;
  };

  /// It acts at random. All must outlive it.
  Guide(const Setting& setting, Random& random) : setting_(setting), random_(random) {}
  /// `witness` holds the actions of a test that the tables have failed, if there is one.
  Guide(const Setting& setting, Random& random, const Tables& tables,
        const std::vector<Lead>& leads, std::vector<u32> witness);

  /// The most episodes that should share one aim.
  [[nodiscard]] u32 most_at_once(u64 episodes_so_far) const;

  void begin(u32 episodes);
  void see(u32 episode, IndexedStep step);
  /// Comes before the choices of each step, which count from 0.
  void plan(u32 step);
  u32 choose(u32 episode, u32 step);

 private:
  enum class Aim { kRandom, kExplore, kFocus, kWitness };

  [[nodiscard]] double worth_of(u32 row) const;

  const Setting& setting_;
  Random& random_;
  const Tables* tables_ = nullptr;
  std::optional<Operators> operators_;
  std::vector<u32> witness_;
  /// By row: how much another visit would settle, and the visits so far.
  std::vector<double> doubts_;
  std::vector<double> visits_;
  double focus_share_ = 0;
  double stray_share_ = 0;
  /// How far ahead it plans.
  u32 depth_ = 0;

  Aim aim_ = Aim::kRandom;
  u32 episodes_ = 0;
  /// By row: a random weight, so that batches differ.
  std::vector<double> whims_;
  /// By steps left, action and state.
  std::vector<double> values_;
  std::vector<double> beliefs_;
  std::vector<double> scratch_;
};

}  // namespace tracegap::refining
