// The four changes that the divergence paper makes to a model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tracegap/model.hpp"

namespace tracegap {

enum class Perturbation {
  kSwapTransition,
  kSwapObservation,
  kSpreadTransitions,
  kSpreadObservations
};

/// In that order, as options spell them.
inline constexpr std::string_view kPerturbationNames =
    "swap-transition|swap-observation|spread-transitions|spread-observations";

struct PerturbOptions {
  TRACEGAP_OPTION(Perturbation, kind, Perturbation::kSwapTransition, .help = "What to change",
                  .choices = kPerturbationNames);
  /// The share of a swap that is made, or the most that a spread adds to an entry.
  TRACEGAP_OPTION(double, strength, 1, .help = "How much, where 1 is the paper's",
                  .range = above(0).to(1));
  TRACEGAP_OPTION(std::uint64_t, seed, 0, .help = "The same seed gives the same change");
};

struct Perturbed {
  /// One probability that changed.
  struct Change {
    std::string action;
    /// The state that a transition leaves, or that an observation is made on arriving in.
    std::string state;
    /// The next state, or the observation.
    std::string outcome;
    double before;
    double after;
  };

  Model model;
  /// The distributions that changed.
  std::size_t rows = 0;
  /// The largest changes, at most 10.
  std::vector<Change> changes{};
};

/// Throws `Error` for a PSR, and if the model has nothing to change in this way.
Perturbed perturb(const Model& model, const PerturbOptions& options);

}  // namespace tracegap
