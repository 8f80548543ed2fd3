// A copy of one side that is put in the state that an observation shows, and so predicts any
// recorded step. A wrong or partial state costs power, but both sides are scored alike.
#pragma once

#include <Eigen/Core>
#include <memory>
#include <random>

#include "host/systems/live/recorder.hpp"

namespace tracegap::transitions {

/// A row for each step. An outcome's columns are the observation's numbers, then the reward, and
/// then 1 if it is terminated.
using Rows = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Row = Eigen::Array<double, 1, Eigen::Dynamic>;

struct StepRows {
  Rows states;
  Rows actions;
  Rows outcomes;

  StepRows(std::span<const live::TransitionView> steps, const live::RowLayout& layout);
};

/// The steps of episodes, without their resets.
std::vector<live::TransitionView> steps_in(std::span<const live::Episode> episodes);

/// How a run reads its simulators. All must outlive the reference.
struct ReferenceSetting {
  live::Recorder& recorder;
  RunContext& context;
  live::Tolerance tolerance;
  u64 seed;
  /// Takes out of a step what a log could not have shown.
  std::function<live::TimeStep(live::TimeStep)> as_recorded = std::identity();
  bool reads_endings = true;
  /// What it is judged on at first. With none, it plays some episodes itself.
  std::span<const live::Episode> own_episodes{};
};

/// Its steps count against no budget. Whatever steps it throws `Abandoned` if the run stops.
class Reference {
 public:
  Reference(std::shared_ptr<Simulator> copy, u32 side, const std::vector<u32>& own_actions,
            ReferenceSetting setting);
  /// Null if the system has none, or if its observations are not read as plain real numbers.
  static std::unique_ptr<Reference> of(const live::SteppedSystem& system, u32 side,
                                       const ReferenceSetting& setting);

  /// The other side, which must outlive this. Its own rounding may then excuse a small miss.
  void consult(const live::SteppedSystem& other) { other_system_ = &other; }
  void set_parameters(const std::vector<ParameterSetting>& settings) {
    if (std::exchange(settings_, settings) != settings) simulator().set_parameters(settings);
  }
  /// One draw of each outcome, with the action held for so many steps. A row is NaN if its state
  /// cannot be restored. With a seed, noise is drawn as it was the last time with that seed.
  Rows predict(const Rows& states, const Rows& actions, u32 hold = 1, std::optional<u64> seed = {});
  /// An episode for each list of actions, from its own resets unless there are states.
  std::vector<live::Episode> play(const std::vector<Rows>& actions, const Rows& states = {});
  struct Marking {
    live::Episode* episode;
    /// Empty for one that it played itself.
    std::optional<u32> side{};
    u32 first_step = 1;
  };
  /// Gives episodes their misses. One that moving the state and the action within the tolerance
  /// would explain is 0.
  void mark_misses(std::span<const Marking> markings);
  void mark_misses(std::span<live::Episode> own_episodes);

  /// The sum over the fields of the log of how many usual misses each is. It is 0 for most of the
  /// restored side's own steps.
  [[nodiscard]] double surprise(const live::TransitionView& step) const;
  [[nodiscard]] double surprise(const live::TransitionView& step, Eigen::Index field) const;
  /// The mean over the steps that were predicted.
  [[nodiscard]] double surprise(const live::Episode& episode) const;
  /// That mean on its own episodes.
  [[nodiscard]] double usual_surprise() const { return usual_surprise_; }
  /// For each field, a miss that it seldom passes on its own steps; and the size of a step.
  [[nodiscard]] const Row& usual_miss() const { return usual_miss_; }
  [[nodiscard]] const Row& usual_step() const { return usual_step_; }
  /// The share of the observation's numbers that it predicts within the tolerance.
  [[nodiscard]] double exact_share() const { return exact_share_; }
  [[nodiscard]] bool is_exact() const { return exact_share_ > 0.5 && !is_noisy_; }
  [[nodiscard]] bool is_noisy() const { return is_noisy_; }
  /// Whether it predicts most of its own steps but for noise, or for a log's rounding.
  [[nodiscard]] bool is_close(bool is_rounded) const;
  /// Whether it predicts any of the steps otherwise if it keeps, from one to the next, what
  /// restoring leaves out. Empty if it cannot keep that.
  [[nodiscard]] std::optional<bool> rests_on_hidden_state(const live::Episode& episode);
  /// Takes so many steps from an episode's states and actions, and keeps what restoring leaves out.
  /// Returns the last step that it took, with its ending. Empty if it cannot keep that.
  [[nodiscard]] std::optional<std::pair<u32, Ending>> follow(const live::Episode& episode,
                                                             u32 most_steps);
  [[nodiscard]] bool reads_endings() const { return setting_.reads_endings; }

  [[nodiscard]] u32 side() const { return side_; }
  [[nodiscard]] const live::RowLayout& layout() const { return setting_.recorder.layout(); }
  [[nodiscard]] Simulator& simulator() const { return copy_.simulator(); }
  [[nodiscard]] u64 predictions() const { return predictions_; }

  /// Of the steps whose misses were marked.
  [[nodiscard]] std::optional<StepGap> step_gap();

 private:
  void roll_out(std::size_t episodes, const Rows& states, live::Sink sink);
  void calibrate();
  [[nodiscard]] Rows expected(const StepRows& steps);
  /// The most that each outcome moves in so many draws of states and actions within a tolerance.
  [[nodiscard]] Rows sensitivity(const Rows& states, const Rows& actions, const Rows& predicted,
                                 live::Tolerance tolerance, int draws);
  /// As `sensitivity`, for a copy of the other side. It is 0 without one, or if that is noisy
  /// there.
  [[nodiscard]] Row others_sensitivity(const Rows& state, const Rows& action);
  /// Sets to 0 the misses of one episode that the tolerance explains.
  void excuse(const StepRows& steps, const Rows& predicted, Eigen::Index begin, Eigen::Index end,
              Rows& misses);
  void note_gaps(const StepRows& steps, const Rows& misses, Eigen::Index row, u32 side);

  ReferenceSetting setting_;
  live::SteppedSystem copy_;
  u32 side_;
  /// Null once it has been asked for a copy, which few runs need.
  const live::SteppedSystem* other_system_ = nullptr;
  std::unique_ptr<Reference> other_;
  std::mt19937_64 random_;
  std::vector<ParameterSetting> settings_;
  u64 predictions_ = 0;
  bool is_noisy_ = false;
  bool predicts_any_ = false;
  double exact_share_ = 0;
  double usual_surprise_ = 0;
  Row usual_size_;
  Row usual_step_;
  Row usual_miss_;
  /// For each field: each side's largest gap, and a step of the other side's that had it.
  std::array<Row, 2> largest_gaps_;
  Rows largest_at_;
  u64 gaps_noted_ = 0;
};

/// The first side's, unless the second's predicts itself much better. Null if neither has one.
std::unique_ptr<Reference> best_reference(live::LiveSystems& systems,
                                          const ReferenceSetting& setting);

}  // namespace tracegap::transitions
