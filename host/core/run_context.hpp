#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "host/core/stopwatch.hpp"
#include "kernels/portability.hpp"
#include "tracegap/simulator.hpp"

namespace tracegap {

/// A run's clock, its budget of steps, its reports of progress, and its being told to stop. Any
/// loop that may last asks `goes_on`.
class RunContext {
 public:
  static constexpr u64 kUnlimited = std::numeric_limits<u64>::max();

  /// `report` shows progress, and returns false to stop the run. It may be empty.
  RunContext(std::optional<double> time_limit, std::optional<u64> step_limit,
             std::function<bool()> report);
  RunContext(const RunContext&) = delete;
  RunContext& operator=(const RunContext&) = delete;
  ~RunContext();

  /// From now on the simulator stops waiting when the run ends, and its compiling is counted apart.
  void attend(const std::shared_ptr<Simulator>& simulator);

  /// False on request, or after this share of the time limit. Cheap enough to ask at every step.
  bool goes_on(double share_of_time = 1);
  /// Reports now, and returns false if the run has been told to stop.
  bool report();
  void interrupt() { interrupted_ = true; }

  [[nodiscard]] bool interrupted() const { return interrupted_; }
  /// As `goes_on` last found, for the whole time limit.
  [[nodiscard]] bool has_stopped() const { return interrupted_ || out_of_time_; }
  /// `otherwise`, unless it has stopped.
  [[nodiscard]] Stop why_stopped(Stop otherwise) const;
  /// The same, or else the limit that it is nearest to, given the share of its episodes.
  [[nodiscard]] Stop nearest_limit(double share_of_episodes) const;

  [[nodiscard]] double elapsed() const { return stopwatch_.seconds(); }
  [[nodiscard]] double compile_seconds() const;
  /// Those that count against the limit.
  [[nodiscard]] double seconds() const { return elapsed() - compile_seconds(); }
  /// Infinite if there is no limit.
  [[nodiscard]] double seconds_left() const { return most_seconds_ - seconds(); }

  [[nodiscard]] u64 steps_left() const { return most_steps - std::min(steps, most_steps); }
  /// Of whichever limit is nearer.
  [[nodiscard]] double spent_share() const;

  u64 most_steps;
  /// On both sides together.
  u64 steps = 0;

 private:
  struct Attended {
    std::shared_ptr<Simulator> simulator;
    double compiled_before;
  };

  double most_seconds_;
  std::function<bool()> report_;
  std::vector<Attended> attended_;
  Stopwatch stopwatch_;
  double next_report_ = 0;
  bool interrupted_ = false;
  bool out_of_time_ = false;
};

}  // namespace tracegap
