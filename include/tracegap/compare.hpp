#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tracegap/completions.hpp"
#include "tracegap/model.hpp"
#include "tracegap/policy.hpp"
#include "tracegap/transitions.hpp"

namespace tracegap {

enum class Match { kNames, kIndex };
enum class Device { kAuto, kCpu, kCuda };
/// `kConditioned` is the tree of histories, and `kTransitions` the critic of single transitions.
/// `kAuto` is the tree for two models, and otherwise whichever of the two apply.
/// `kPaper` is the published loop as it reads. It is biased, and is kept for reproducing the paper.
enum class Method { kConditioned, kPaper, kTransitions, kAuto };
/// `kCrowds` draws the steps of all processes that share a history together, and `kEpisodes` draws
/// them one by one. Given the actions, their counts have the same law.
enum class Sampler { kAuto, kCrowds, kEpisodes };

/// How two systems' actions and observations are put side by side.
struct Matching {
  TRACEGAP_OPTION(Match, match, Match::kNames,
                  .help = "Pair actions and observations by name or by position",
                  .choices = "names|index");
  TRACEGAP_OPTION(bool, common_actions, false, .help = "Use only the actions that both have");
  TRACEGAP_OBSERVE_REWARDS_OPTION;
  TRACEGAP_OPTION(std::vector<std::string>, observations, {},
                  .help = "Tell only these observations apart, and pool the rest");
  TRACEGAP_OPTION(unsigned, reward_digits, 6,
                  .help = "The significant digits of a simulator's rewards",
                  .range = from(1).to(15), .for_simulators = true, .serves = "simulators and logs");
  TRACEGAP_OPTION(unsigned, moments, 1,
                  .help = "A tester may run an action this many times from one hidden state",
                  .range = from(1).to(8), .serves = "models and simulators");
  /// Otherwise rewards count wherever both sides state them.
  TRACEGAP_IGNORE_REWARDS_OPTION;
  TRACEGAP_OPTION(std::vector<std::string>, fields, {},
                  .help = "Compare only these parts of an observation", .for_simulators = true,
                  .serves = "simulators");
  TRACEGAP_OPTION(std::vector<std::string>, ignore_fields, {},
                  .help = "Leave these parts of an observation out", .for_simulators = true,
                  .serves = "simulators");
};

struct Progress {
  std::uint64_t episodes;
  double p_value;
  bool evaluating;
  /// With a simulator: the steps so far, and the share of the budget that is spent.
  std::uint64_t steps = 0;
  double share = 0;
};

inline constexpr std::uint64_t kDefaultEpisodes = 1'000'000;

struct CompareOptions {
  /// Left out, each method goes as far as suits it: see `tree_horizon`. The critic's episodes run
  /// to their own end, or to 10,000 steps, and a log's are read whole.
  TRACEGAP_OPTION(std::optional<std::uint32_t>, horizon, {},
                  .help =
                      "The most actions in a test; left out, the divergence takes 10, and "
                      "the critic and logs take whole episodes",
                  .range = from(1).to(10'000));
  TRACEGAP_GAMMA_OPTION;
  /// The limit is far past any real run, and keeps sums of counts exact in a double.
  TRACEGAP_OPTION(std::optional<std::uint64_t>, episodes, {},
                  .help = "A budget of episodes, at four processes each; 1e6 if there is no other",
                  .range = from(1).to(1e15));
  /// Also the chance of an interval that misses.
  TRACEGAP_OPTION(double, alpha, 0.01, .help = "The chance of a false alarm",
                  .range = from(1e-300).below(1));
  TRACEGAP_OPTION(std::uint64_t, seed, 0,
                  .help = "The same seed gives the same answer on every device");
  TRACEGAP_OPTION(bool, early_stop, false,
                  .help = "Stop as soon as a difference is certain enough");
  TRACEGAP_OPTION_GROUP(Matching, matching);
  TRACEGAP_OPTION(Method, method, Method::kAuto,
                  .help =
                      "The tree of histories, the paper's loop, the critic of transitions, "
                      "or all that apply",
                  .choices = "conditioned|paper|transitions|auto");
  TRACEGAP_OPTION(std::uint32_t, runs, 10,
                  .help =
                      "The paper's method makes this many of the pair, and of the first system "
                      "with itself",
                  .range = from(5).to(1000), .serves = "models");
  TRACEGAP_OPTION(Device, device, Device::kAuto, .help = "Where to run", .choices = "auto|cpu|cuda",
                  .affects_answer = false, .serves = "models");
  /// Which GPU, counting from 0.
  unsigned gpu = 0;
  TRACEGAP_THREADS_OPTION;
  /// The tree of histories stops growing in time to stay below it.
  TRACEGAP_MAX_MEMORY_OPTION;
  /// Called on the calling thread, many times a second. Returning false ends the run early.
  std::function<bool(const Progress&)> on_progress{};
  /// `kAuto` chooses by the models and the budget, never by the hardware.
  TRACEGAP_OPTION(Sampler, sampler, Sampler::kAuto,
                  .help = "Move processes in crowds, or one episode at a time",
                  .choices = "auto|crowds|episodes", .serves = "models");
  /// A run ends at the first budget that it reaches. With none, a run without the tree takes 1e6
  /// steps.
  TRACEGAP_OPTION(std::optional<std::uint64_t>, steps, {},
                  .help = "A budget of steps, on both sides together", .range = from(2).to(1e15),
                  .for_simulators = true, .serves = "simulators and logs");
  TRACEGAP_OPTION(std::optional<double>, time_limit, {}, .help = "A budget of time",
                  .range = above(0), .unit = Unit::kSeconds, .for_simulators = true,
                  .serves = "simulators and logs");
  TRACEGAP_OPTION(double, atol, 1e-6, .help = "Real numbers may differ by this much",
                  .range = from(0).to(1e20), .for_simulators = true,
                  .serves = "simulators and logs");
  TRACEGAP_OPTION(double, rtol, 1e-5, .help = "And by this share of their size",
                  .range = from(0).to(1), .for_simulators = true, .serves = "simulators and logs");
  /// One more tester, for the critic. It takes about half of the steps.
  Agent agent{};
  TRACEGAP_OPTION(bool, black_box, false, .help = "Use the models only to sample, and not to steer",
                  .serves = "models");
  TRACEGAP_OPTION(std::optional<double>, within, {},
                  .help = "Pass only once the divergence is shown to be below this",
                  .range = above(0), .serves = "models and simulators");
  TRACEGAP_OPTION(bool, same_policy, false, .help = "One policy chose the actions in both logs",
                  .for_simulators = true, .serves = "logs");
  TRACEGAP_OPTION(bool, open_loop, false,
                  .help = "A log's actions did not react to what it saw, so they may be replayed",
                  .for_simulators = true, .serves = "logs");
  TRACEGAP_OPTION(bool, independent, false,
                  .help = "Episodes are independent, whatever their order suggests",
                  .for_simulators = true, .serves = "simulators and logs");
  TRACEGAP_OPTION(
      bool, same_seed, false,
      .help = "Ask whether the episodes are the same, under one seed and the same actions",
      .for_simulators = true, .serves = "simulators");
  TRACEGAP_OPTION(double, logit_tolerance, 0.1,
                  .help = "Rounding may move a logit or a log-probability by this much",
                  .range = from(0).to(10), .for_simulators = true, .serves = "samplers");
  TRACEGAP_OPTION(bool, greedy, false, .help = "The completions were decoded greedily",
                  .for_simulators = true, .serves = "samplers");

  /// The depth of the tree of histories, and so of the divergence.
  [[nodiscard]] std::uint32_t tree_horizon() const { return horizon.value_or(kDefaultHorizon); }
};

/// Only `equiv` and `diff` can say `kEquivalent`. With `within`, the divergence is shown to be
/// below it (`kClose`) or not (`kDifferent`). A run is `kUndecided` if it could not have found a
/// difference, or cannot trust the one that it found. Its `shortfall` then says why.
enum class Verdict { kUndetected, kDifferent, kEquivalent, kClose, kUndecided };

/// What ended a run.
enum class Stop {
  /// Its bounds were close enough.
  kTolerance,
  kTimeLimit,
  kMemoryLimit,
  kInterrupted,
  kEpisodes,
  kSteps,
  /// It had its verdict, and was not asked for more.
  kVerdict,
  kEndOfLog,
  /// A belief search had spent its budget of `histories`.
  kHistories
};

/// The value of the learned policy, measured on episodes that had no part in learning it.
struct Estimate {
  double divergence;
  /// A lower confidence bound on the divergence.
  double low;
  /// Bounds the value of this policy only. A better one may exist.
  double high;
};

struct Step {
  /// Empty for the observation at reset.
  std::string action;
  /// Empty where it is not looked at.
  std::string observation;

  bool operator==(const Step&) const = default;
};

/// The recorded episodes behind a witness, on each side. A model has none.
struct Backing {
  /// Those that showed all of the trace but its last observation, and those that showed that too.
  std::array<std::uint64_t, 2> reached{};
  std::array<std::uint64_t, 2> matched{};
  /// The ids of the first 1,000 that matched.
  std::array<std::vector<std::string>, 2> episodes{};
};

/// A test, and each system's probability of its last observation given all that came before.
struct Witness {
  std::vector<Step> trace;
  double p_first;
  double p_second;
  /// Whether these are rates in the run, as with a simulator. The widest of many gaps is likely to
  /// look wider than it is; `replay` measures it afresh.
  bool sampled = false;
  /// With a log. `instead` is an observation whose rate differs the other way.
  std::optional<Backing> backing{};
  std::string instead{};
  Backing instead_backing{};
};

/// What has changed, as the second system against the first.
struct Cause {
  /// Between logs of events: "skipped", "added", "repeated", "swapped" or "branch". Between systems
  /// that show numbers: "wiring", "parameter" or "edge". Between completions: "setting", "cut",
  /// "logprobs", "greedy", "rank", "token" or "text".
  std::string kind;
  /// One sentence, and the systems' own names of what it is about.
  std::string text;
  std::vector<std::string> names{};
  /// The share of the difference that goes once it is allowed for.
  double explained = 0;
  /// Whether it held on episodes that had no part in choosing it. If so, the p-value and the effect
  /// are from those alone. Otherwise the p-value is 1, and the effect may be overstated. A
  /// sampler's settings are fitted on all tokens, and are confirmed if they leave no difference.
  bool confirmed = false;
  double p_value = 1;
  /// Between logs of events, the second's share of cases less the first's. Otherwise the number
  /// that the text gives, or NaN if it gives none. The confidence is 1 - alpha.
  double effect = 0;
  std::array<double, 2> interval{};
  /// The recorded episodes that it could show in, and those that it does.
  std::optional<Backing> backing{};
};

/// How far the run looked.
struct Search {
  /// The histories in the tree.
  std::size_t histories;
  /// The longest test that both systems were put through.
  std::uint32_t depth;
  /// With confidence 1 - alpha, no observation's probability at the first step differs by more.
  double first_step_bound;
  /// Whether `max_memory` kept the tree from growing.
  bool memory_limited;
  /// The share of all tests of the horizon's length that both systems were put through. Sequences
  /// of actions count alike, and observations by how often they came.
  double covered = 0;
  /// The greatest length at which that share is 99% or more.
  std::uint32_t covered_depth = 0;
};

/// How a run went, for reports.
struct Details {
  struct Point {
    std::uint64_t episodes;
    double value;
    double spread;  ///< A standard error; by the paper's method, the deviation between runs.
  };
  struct Chance {
    std::string observation;
    double first;
    double second;
  };

  /// One family of bets, as if it had been the only one.
  struct Bet {
    std::string name;
    /// The log of its e-value: at its height, and at the end.
    double peak;
    double last;
  };

  /// Of each log's cases that go on from one activity, those in which another directly follows it.
  struct Link {
    std::size_t from;
    std::size_t to;
    std::array<std::uint64_t, 2> reached;
    std::array<std::uint64_t, 2> matched;
    bool differs;
  };

  /// The value that steered the search. It is not held out, so it is no estimate to rely on.
  std::vector<Point> curve;
  /// The witness, or else the policy's first step, without its last observation.
  std::vector<Step> test;
  /// What each system shows at the end of `test`.
  std::vector<Chance> chances;
  /// The histories visited under 10 times, under 100, under 1,000, and more.
  std::array<std::uint64_t, 4> visits{};
  /// How often each node of the policy was reached.
  std::vector<std::uint64_t> policy_visits;
  /// Those that were placed.
  std::vector<Bet> bets{};
  /// The directly-follows graph of two logs with no actions. The activities are in their usual
  /// order.
  std::vector<std::string> activities{};
  std::vector<Link> links{};
};

/// What the paper's method adds. Its `Estimate` is the mean of `values`, which may be negative.
struct PaperRuns {
  std::vector<double> values;
  /// Of the first system against itself.
  std::vector<double> self_values;
  double self_divergence = 0;
  /// Empty unless `self_divergence` is positive.
  std::optional<double> ratio;
  std::vector<Details::Point> self_curve;
  /// The episodes of each run from which on the test stayed significant.
  std::optional<std::uint64_t> significant_from;
};

/// What a comparison adds where a side is a log or a sampler.
struct LogComparison {
  /// A test of how two logs were made, at an alpha of its own. It has no part in the verdict.
  struct RecordingTest {
    double p_value = 1;
    /// Present if they differ. Its last step has no observation: the rates are those of its action.
    /// For stopping, they are the rates of stopping after the whole trace.
    std::optional<Witness> witness{};
  };

  /// What was used of each side. A model has none.
  std::array<std::uint64_t, 2> episodes{};
  std::array<std::uint64_t, 2> steps{};
  /// Of those steps, the ones whose history and action the other side has too.
  std::array<std::uint64_t, 2> steps_compared{};
  /// Present for two logs: whether they choose actions alike, and stop recording alike.
  std::optional<RecordingTest> actions{};
  std::optional<RecordingTest> stops{};
  /// What the verdict takes for granted.
  std::string assumption{};
  /// False where there is no choice of action, so that a step is only its observation.
  bool has_actions = true;
  /// For each side that is a log, how its first episode was read.
  std::array<std::string, 2> first_steps{};
};

struct Comparison {
  Verdict verdict = Verdict::kUndetected;
  /// Valid whenever and however the run stopped.
  double p_value = 1;
  /// Empty if the run ended before its evaluation did.
  std::optional<Estimate> estimate;
  /// Present when the verdict is `kDifferent`, if the tree ran and one history shows it.
  std::optional<Witness> witness;
  Policy policy;
  Search search{};
  Details details;
  std::optional<PaperRuns> paper;

  std::uint64_t episodes = 0;
  /// The transitions that were drawn and counted.
  std::uint64_t process_steps = 0;
  bool interrupted = false;
  /// Whether a side was a simulator.
  bool live = false;
  /// The most by which a PSR's prediction was moved to make it a probability.
  double clipped = 0;
  /// `kCpu` or `kCuda`.
  Device device = Device::kCpu;
  /// The hardware, and why it was chosen.
  std::string device_detail;
  double seconds = 0;
  /// What a person should know about how the systems were matched or run.
  std::vector<std::string> notes;
  /// `kCrowds` or `kEpisodes`.
  Sampler sampler = Sampler::kEpisodes;
  /// `kTransitions` if the tree did not run. There is then no estimate, witness, policy or search.
  Method method = Method::kConditioned;
  /// Present if the critic ran.
  std::optional<Coverage> coverage{};
  /// Present if the critic found a difference and could place it.
  std::optional<TransitionFinding> finding{};
  /// With a simulator: the actions taken, on both sides together; and how many had been when the
  /// verdict became `kDifferent`.
  std::uint64_t steps = 0;
  std::optional<std::uint64_t> found_after{};
  /// Why the verdict is `kUndecided`; or else how far short of its aim the run ended, if it did.
  std::string shortfall{};
  /// With `within`: a bound on the true divergence, with confidence 1 - alpha.
  std::optional<double> upper_bound{};
  std::optional<LogComparison> logs{};
  Stop stopped = Stop::kEpisodes;
  /// Whether only one side has rewards, so that they could not be compared.
  bool rewards_left_out = false;
  /// With `within`: a bound on the total variation of whole traces, as `upper_bound` is.
  std::optional<double> variation_bound{};
  /// Of `seconds`, what simulators spent on compiling. It does not count against `time_limit`.
  double compile_seconds = 0;
  /// Why the verdict is `kDifferent`, where that can be said. The best comes first.
  std::vector<Cause> causes{};
  /// With `same_seed`, when the verdict is `kDifferent`.
  std::optional<FirstDifference> first_difference{};
  /// Present for completions. `steps` and `found_after` then count tokens.
  std::optional<TokenComparison> tokens{};
};

/// Estimates the divergence between two models by simulation. The same models and options give the
/// same answer on every device. Throws `Error` if the options or the models' symbols do not fit.
Comparison compare(const Model& first, const Model& second, const CompareOptions& options = {});

}  // namespace tracegap
