// What a model's hidden states mean: experiments, and the machines that they give.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tracegap/exact.hpp"

namespace tracegap {

/// Steps whose observation may be empty, which means any. A step with no action asks for the
/// state's own output, or at the start, for the observation at reset.
using Experiment = std::vector<Step>;

/// Reads "ACTION" or "ACTION=OBSERVATION", where either name may itself hold '='. Throws `Error`.
Step parse_step(std::string_view text, const Model& model);

/// The chance that the experiment succeeds, from a state or else from the start. In a
/// non-deterministic machine it is 1 if it can succeed. Throws `Error` for an unknown name.
double predict(const Model& model, const Experiment& experiment,
               const std::optional<std::string>& from = {});

struct DualityOptions {
  /// Each function says what empty gives.
  TRACEGAP_OPTION(std::optional<std::uint32_t>, depth, {},
                  .help = "The most actions in an experiment or a sequence",
                  .range = from(0).to(10'000));
  TRACEGAP_OPTION(std::uint32_t, tests, 1, .help = "The most observations in an experiment",
                  .range = from(1));
  /// At 0, they must agree to rounding.
  TRACEGAP_OPTION(double, epsilon, 0, .help = "Predictions this far apart count as equal",
                  .range = from(0).below(1));
  TRACEGAP_OPTION(std::size_t, max_states, 10'000,
                  .help = "Stop a machine or a search at this size", .range = from(1));
  TRACEGAP_MAX_MEMORY_OPTION;
  TRACEGAP_OBSERVE_REWARDS_OPTION;
  /// Called on the calling thread, many times a second. It may throw to end the run.
  std::function<void()> on_progress{};
  /// Otherwise states that pay otherwise are neither merged nor called equivalent.
  TRACEGAP_IGNORE_REWARDS_OPTION;
};

/// The state-experiment matrix.
struct Predictions {
  std::vector<std::string> states;
  std::vector<Experiment> experiments;
  /// By experiment, then state.
  std::vector<std::vector<double>> values;
  /// For each experiment, the first that is equivalent to it.
  std::vector<std::size_t> first_equivalent;
};

/// With no experiments given, takes all within `depth` (1) and `tests`.
Predictions predictions(const Model& model, const std::vector<Experiment>& experiments = {},
                        const DualityOptions& options = {});

struct Separation {
  Experiment experiment;
  double p_first;
  double p_second;
};

struct StateEquivalence {
  /// A shortest experiment that tells the states apart, unless they are equivalent.
  std::optional<Separation> separation;
  /// As in `Equivalence`.
  bool proved = false;
};

/// `equiv` for two states of one model.
StateEquivalence equiv_states(const Model& model, const std::string& first,
                              const std::string& second, const DualityOptions& options = {});

/// Its `separation` alone.
std::optional<Separation> separate(const Model& model, const std::string& first,
                                   const std::string& second, const DualityOptions& options = {});

/// A dual or a double dual. Its transitions are deterministic.
struct Machine {
  enum class End { kClosed, kDepth, kSize };

  struct Edge {
    std::string action;
    /// Set only in the double dual of a transducer.
    std::string observation;
    std::size_t node;
  };

  struct Node {
    /// In a dual, an experiment of the class. In a double dual, the steps that lead here from
    /// `origin`.
    Experiment steps;
    std::string origin{};
    /// The model's states that are in this class.
    std::vector<std::string> members{};
    /// The node's own output, in an automaton that has one.
    std::string output{};
    bool start = false;
    /// One for each of `columns`.
    std::vector<double> predictions{};
    std::vector<Edge> edges{};
  };

  /// Of a dual, the model's states. Of a double dual, some experiments.
  std::vector<std::string> columns;
  std::vector<Node> nodes;
  /// Where a machine was cut, some edges are missing.
  End end = End::kClosed;
  /// The limit that was used.
  std::uint32_t depth = 0;
};

/// An empty `depth` sets no limit where transitions are certain, since these are then finite.
/// Otherwise it is the number of states, and at least 10.
Machine dual(const Model& model, const DualityOptions& options = {});
Machine double_dual(const Model& model, const DualityOptions& options = {});

/// For Graphviz.
std::string dot_graph(const Machine& machine);

struct Minimal {
  Model model;
  /// For each of its states, the original ones.
  std::vector<std::vector<std::string>> classes;
  /// With an `epsilon`, the divergence from the original.
  std::optional<Bounds> cost{};
  std::vector<std::string> notes{};
};

/// Merges the states that no experiment separates. `cost` sets how the divergence is bounded.
Minimal minimize(const Model& model, const DualityOptions& options = {},
                 const ExactOptions& cost = {});

struct Homing {
  /// Up to 16 of the shortest. One with no action means that all states are equivalent.
  std::vector<std::vector<std::string>> sequences;
  /// If there are none, `kClosed` means that there is none of any length.
  Machine::End end = Machine::End::kClosed;
  /// All sequences up to this length were tried.
  std::uint32_t depth = 0;
};

/// Actions after which, from any state, what was seen tells the state up to equivalence. If
/// `blind`, the actions alone must tell it. An empty `depth` sets no limit.
Homing homing(const Model& model, const DualityOptions& options = {}, bool blind = false);

}  // namespace tracegap
