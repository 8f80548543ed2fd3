// Mending a model with episodes of the system that it stands for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tracegap/simulator.hpp"

namespace tracegap {

/// `kRandom` is the baseline: the same estimator, fed by uniformly random actions.
enum class Gather { kGuided, kRandom };

struct RefineProgress {
  std::uint64_t episodes;
  std::size_t states;
  /// The distributions that are no longer the given model's.
  std::size_t rows;
  bool judging;
};

struct RefineOptions {
  TRACEGAP_HORIZON_OPTION;
  TRACEGAP_GAMMA_OPTION;
  /// Here an episode is one run of the system. A quarter are kept for judging the result.
  TRACEGAP_OPTION(std::uint64_t, episodes, 100'000,
                  .help = "The most runs of the system, with those that judge the result",
                  .range = from(8).to(1e15));
  TRACEGAP_OPTION(double, alpha, 0.01, .help = "The chance of a false alarm",
                  .range = from(1e-300).below(1));
  TRACEGAP_OPTION(std::uint64_t, seed, 0, .help = "The same seed gives the same model");
  TRACEGAP_OPTION(std::optional<std::uint32_t>, states, {},
                  .help = "With no model, start from nothing but this many states",
                  .range = from(1).to(1000));
  TRACEGAP_OPTION(std::optional<std::uint32_t>, max_states, {},
                  .help = "Add no state past this many", .range = from(1));
  TRACEGAP_OPTION(Gather, gather, Gather::kGuided,
                  .help = "Steer episodes to where the model is in doubt, or act at random",
                  .choices = "guided|random");
  /// `observations` and `moments` are refused.
  TRACEGAP_OPTION_GROUP(Matching, matching);
  TRACEGAP_THREADS_OPTION;
  TRACEGAP_MAX_MEMORY_OPTION;
  /// Called on the calling thread, many times a second. Returning false ends the run early, with
  /// the best model so far.
  std::function<bool(const RefineProgress&)> on_progress{};
  /// A quarter of it is kept for judging.
  TRACEGAP_OPTION(std::optional<double>, time_limit, {}, .help = "A budget of time",
                  .range = above(0), .unit = Unit::kSeconds);
};

struct Refinement {
  enum class Stop { kNoDifference, kBudget, kMemoryLimit, kInterrupted, kFailed, kTimeLimit };

  /// One probability that changed. A new state is set beside the one that it was split from.
  struct Change {
    /// Empty at the start.
    std::string action;
    /// The state that the action is taken in; or the one that is arrived in, if `next` is empty.
    std::string state;
    std::string next;
    /// Empty where it is drawn apart from the next state.
    std::string observation;
    double before;
    double after;
  };

  Model model;
  /// `model` against the system, on episodes that had no part in making it. Its verdict is
  /// `kUndecided` if the run ended before that.
  Comparison judgement{};
  Stop stopped = Stop::kBudget;
  /// What the system threw, if it stopped by `kFailed`.
  std::string failure{};
  /// Every run of the system, and those among them that the model was estimated from.
  std::uint64_t episodes = 0;
  std::uint64_t learning_episodes = 0;
  /// The actions in all those runs.
  std::uint64_t steps = 0;
  /// The distributions that changed, and the largest changes in them, at most 10.
  std::size_t rows = 0;
  std::vector<Change> changes{};
  std::vector<std::string> added_states{};
  std::vector<std::string> added_observations{};
  /// The divergence from `model` of what the run had after so many episodes.
  std::vector<Details::Point> curve{};
  double seconds = 0;
  std::vector<std::string> notes{};
};

/// Re-estimates the distributions that the system's episodes contradict, and adds states where
/// that is not enough. A system that is a model is only sampled. Throws `Error`.
Refinement refine(const Model& model, const AnySystem& system, const RefineOptions& options = {});

/// The same from nothing but `options.states`.
Refinement refine(const AnySystem& system, const RefineOptions& options);

}  // namespace tracegap
