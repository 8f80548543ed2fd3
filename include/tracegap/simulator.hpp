// Systems that can only be run: no model, and no view of their state.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tracegap/abilities.hpp"
#include "tracegap/error.hpp"
#include "tracegap/evaluate.hpp"

namespace tracegap {

/// What one episode shows at one step.
struct Sighting {
  /// The simulator's own number for it. `observation_name` is asked when one first turns up.
  std::uint64_t observation = 0;
  double reward = 0;
  Ending ending = Ending::kNone;
};

/// One array of an observation. Its numbers are in row-major order.
struct Field {
  /// What follows "observation" in its name: nothing, or a path such as "['arm'][0]".
  std::string path{};
  /// Empty for a single number.
  std::vector<std::size_t> shape{};
  /// Whole numbers are compared exactly, and others within the tolerance.
  bool is_whole = false;
};

/// One number of a continuous action.
struct ActionRange {
  double low = -1;
  double high = 1;
  bool is_whole = false;
};

/// Whole episodes, one after another.
struct Trajectories {
  /// For each episode: the actions that it took, and how it ended.
  std::vector<std::uint32_t> steps;
  std::vector<Ending> endings;
  /// The numbers of each observation, from the one at reset to the last.
  std::vector<double> observations;
  /// For each step: the action's index or its numbers, and the reward.
  std::vector<double> actions;
  std::vector<double> rewards;
};

/// A constant of a simulator, which may have another value in a port.
struct Parameter {
  /// It is put into sentences, as "the mass of torso" or "gravity" is.
  std::string name;
  /// Empty if it stands for several numbers. It is then set by a factor on all of them.
  std::optional<double> value{};
  bool is_whole = false;
};

struct ParameterSetting {
  /// Its place in `Simulator::parameters`.
  std::size_t parameter = 0;
  double number = 0;

  bool operator==(const ParameterSetting&) const = default;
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
    /// If there are any, it gives `observed_numbers`. The tree runs only where all are whole and
    /// hold at most 1,024 numbers, and only then need it number and name its observations.
    std::vector<Field> fields{};
    /// If there are any, its actions are continuous, and `actions` is not read.
    std::vector<ActionRange> action_ranges{};
    /// Whether it overrides `step_copies`, which `moments` needs.
    bool copies_state = false;
    /// Whether it states rewards. Otherwise it is taken to once it pays anything but 0.
    bool has_rewards = false;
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

  /// What an episode showed at the latest reset or step: all its fields, end to end. It is read at
  /// once.
  virtual std::span<const double> observed_numbers(std::size_t /*episode*/) { return {}; }
  /// In place of `step`, for continuous actions: each episode's numbers, end to end. Those of an
  /// idle episode are NaN.
  virtual void step_continuous(std::span<const double> /*actions*/,
                               std::span<Sighting> /*sightings*/) {
    throw Error(describe().name + " has `action_ranges`, so it must override step_continuous.");
  }
  /// A simulator that has fields and no masks may run testers itself, an episode for each, where
  /// that is quicker than being stepped. It fills in `episodes` and returns true, or returns false.
  virtual bool roll_out(std::span<const Tester> /*testers*/, Trajectories& /*episodes*/) {
    return false;
  }
  /// As `step`, but on a copy of each episode's hidden state, which is then dropped: the episodes
  /// stay as they were. A copy's chance must be independent of every other's, and of its episode's.
  virtual void step_copies(std::span<const std::uint32_t> /*actions*/,
                           std::span<Sighting> /*sightings*/) {
    throw Error(describe().name + " sets `copies_state`, so it must override step_copies.");
  }

  /// A new instance, made as this one was, or null. It shows how far instances differ by chance.
  virtual std::shared_ptr<Simulator> another_instance() { return nullptr; }

  /// A copy of it that overrides `restore`, or null. The copy predicts both systems' transitions,
  /// and is refitted to name a cause. Nothing that is done to it may reach this one.
  virtual std::shared_ptr<Simulator> reference() { return nullptr; }
  /// As `reset`, but each episode begins in the state that an observation shows. They come as
  /// `observed_numbers` gives them, end to end. Give an episode an ending if that cannot be done.
  virtual void restore(std::span<const double> /*observations*/,
                       std::span<Sighting> /*sightings*/) {
    throw Error(describe().name + " is given as a reference, so it must override restore.");
  }
  /// While this is on, restoring one episode leaves what its observation does not show, such as a
  /// count of steps, as the last step left it. Returns whether it can do so.
  virtual bool keep_hidden_state(bool /*is_on*/) { return false; }
  /// Of a reference: what may be refitted. Of two that fit alike, the earlier is named first.
  virtual std::vector<Parameter> parameters() { return {}; }
  /// From the next `restore` on, these have the given numbers, and all others their own.
  virtual void set_parameters(std::span<const ParameterSetting> /*settings*/) {}

  /// One that waits for answers should ask this meanwhile, and throw `Abandoned` once it says
  /// false. It is empty between runs.
  virtual void wait_while(const std::function<bool()>& /*run_goes_on*/) {}

  /// The time that it has spent on compiling so far, which `time_limit` does not count.
  [[nodiscard]] virtual double compile_seconds() const { return 0; }
};

/// For a simulator that shows only real numbers, and takes only continuous actions or only listed
/// ones: it need not override what it has no use for.
class NumericSimulator : public Simulator {
 public:
  void step(std::span<const std::uint32_t> /*actions*/,
            std::span<Sighting> /*sightings*/) override {
    throw Error(describe().name + " has no `action_ranges`, so it must override step.");
  }
  std::string observation_name(std::uint64_t /*observation*/) override {
    throw Error(describe().name + " names no observation. Use `method=transitions`.");
  }
};

struct ProcessOptions {
  TRACEGAP_OPTION(double, timeout, 60, .help = "The longest wait for an exec: system's answer",
                  .range = above(0), .unit = Unit::kSeconds, .for_simulators = true,
                  .serves = "simulators");
  /// Called while waiting. Returning false gives up.
  std::function<bool()> keep_waiting{};
};

/// A simulator failed during a run.
class SimulatorError : public Error {
 public:
  SimulatorError(const std::string& message, Comparison so_far)
      : Error(message), so_far_(std::make_shared<Comparison>(std::move(so_far))) {}

  /// A difference that was found by then holds. Any other verdict is `kUndecided`.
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

/// Only this agent acts, and only the critic looks.
Comparison evaluate(const AnySystem& first, const AnySystem& second, const Agent& agent,
                    const CompareOptions& options = {});

/// Follows a policy that was made for `first`. Throws `Error` if it does not fit.
Agent agent_for(const Policy& policy, const AnySystem& first);

/// A witness or a rule, tried on fresh episodes.
struct Replay {
  struct Side {
    /// The episodes that showed all of the trace but its last observation, or the transitions
    /// that met the rule's conditions.
    std::uint64_t reached = 0;
    /// Those that showed that observation, or the rule's event.
    std::uint64_t matched = 0;
  };

  Side first;
  Side second;
  /// By Fisher's exact test; for a rule, by a bet on each pair of episodes.
  double p_value = 1;
  Verdict verdict = Verdict::kUndetected;
  /// Why the verdict is `kUndecided`.
  std::string shortfall{};
};

/// Runs `options.episodes` of each system, and uses the options' seed, alpha and matching.
Replay replay(const AnySystem& first, const AnySystem& second, const std::vector<Step>& trace,
              const CompareOptions& options = {});
/// A trace in braces would otherwise fit a rule as well.
inline Replay replay(const AnySystem& first, const AnySystem& second,
                     std::initializer_list<Step> trace, const CompareOptions& options = {}) {
  return replay(first, second, std::vector<Step>(trace), options);
}

/// Runs the rule's testers, and the options' agent, until it is confirmed at the options' alpha or
/// the budget ends. The budget is as for `compare`.
Replay replay(const AnySystem& first, const AnySystem& second, const TransitionRule& rule,
              const CompareOptions& options = {});

/// Starts a shell command that speaks the line protocol of docs/simulators.md. It is stopped, with
/// all that it started, when the last pointer goes. Throws `Error`.
std::shared_ptr<Simulator> start_process(const std::string& command,
                                         const ProcessOptions& options = {});

}  // namespace tracegap
