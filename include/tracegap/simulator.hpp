// Systems that can only be run: no model, no cloning, and no view of their state.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tracegap/error.hpp"
#include "tracegap/evaluate.hpp"

namespace tracegap {

enum class Ending : std::uint8_t { kNone, kTerminated, kTruncated };

/// What one episode shows at one step.
struct Sighting {
  /// The simulator's own number for it. `observation_name` is asked when one first turns up.
  std::uint64_t observation = 0;
  double reward = 0;
  Ending ending = Ending::kNone;
};

/// Runs a batch of episodes side by side. Episodes must be independent, of each other and of the
/// other system's: a reset must leave nothing of the last one but the random generator's place.
/// It is called on one thread. An exception ends the run.
class Simulator {
 public:
  /// The action of an episode that is over, or no longer wanted. What it shows is ignored.
  static constexpr std::uint32_t kIdle = ~std::uint32_t{0};

  struct Description {
    std::string name;
    Symbols actions;
    /// The most episodes at once.
    std::uint32_t batch = 1;
    bool observed_at_reset = true;
  };

  Simulator() = default;
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;
  virtual ~Simulator() = default;

  [[nodiscard]] virtual Description describe() const = 0;
  /// Called before a run's first reset. Each side of a run gets its own seed.
  virtual void seed(std::uint64_t seed) = 0;
  /// Drops any episodes that are running, and begins one for each sighting.
  virtual void reset(std::span<Sighting> sightings) = 0;
  /// Takes an action for each episode of the last reset.
  virtual void step(std::span<const std::uint32_t> actions, std::span<Sighting> sightings) = 0;
  /// Observations match by this text. No word in it is taken for a reward, an ending or a mask.
  virtual std::string observation_name(std::uint64_t observation) = 0;
  /// The action mask of an episode after the latest reset or step: for each action, whether it is
  /// on offer next. It is part of what is observed, and is read at once. A simulator that gives
  /// masks is still sent every action, and may end an episode that takes a barred one.
  virtual std::span<const std::uint8_t> offered_actions(std::size_t /*episode*/) { return {}; }
};

using AnySystem = std::variant<Model, std::shared_ptr<Simulator>>;

/// A simulator failed during a run.
class SimulatorError : public Error {
 public:
  SimulatorError(const std::string& message, Comparison so_far)
      : Error(message), so_far_(std::make_shared<Comparison>(std::move(so_far))) {}

  /// As after an interrupt: its verdict holds.
  [[nodiscard]] const Comparison& so_far() const { return *so_far_; }

 private:
  std::shared_ptr<const Comparison> so_far_;
};

/// As for two models, and with the same guarantees. With a simulator, the witness's probabilities
/// are rates in the run. Throws `SimulatorError` or `Error`.
Comparison compare(const AnySystem& first, const AnySystem& second,
                   const CompareOptions& options = {});
Comparison evaluate(const AnySystem& first, const AnySystem& second, const GivenPolicy& policy,
                    const CompareOptions& options = {});

/// A witness, tried on fresh episodes.
struct Replay {
  struct Side {
    /// The episodes that showed all of the trace but its last observation.
    std::uint64_t reached = 0;
    /// Those that showed that too.
    std::uint64_t matched = 0;
  };

  Side first;
  Side second;
  /// By Fisher's exact test.
  double p_value = 1;
  Verdict verdict = Verdict::kUndetected;
};

/// Runs `options.episodes` of each system, and uses the options' seed, alpha and matching.
Replay replay(const AnySystem& first, const AnySystem& second, const std::vector<Step>& trace,
              const CompareOptions& options = {});

struct ProcessOptions {
  TRACEGAP_OPTION(double, timeout, 60, .help = "The longest wait for an exec: system's answer",
                  .range = above(0), .unit = Unit::kSeconds, .for_simulators = true);
  /// Called while waiting. Returning false gives up.
  std::function<bool()> keep_waiting{};
};

/// Starts a shell command that speaks the line protocol of docs/simulators.md. It is stopped, with
/// all that it started, when the last pointer goes. Throws `Error`.
std::shared_ptr<Simulator> start_process(const std::string& command,
                                         const ProcessOptions& options = {});

}  // namespace tracegap
