#pragma once

#include "host/methods/refit/fit.hpp"

namespace tracegap::refit {

/// What may be added to the changes that are already made. Where two fit alike, the earlier is the
/// likelier cause.
struct Candidates {
  /// These begin at a number that changes nothing, and only a slope shows their worth.
  std::vector<Changes> gradual;
  std::vector<Changes> sudden;
};

/// The episodes are the other side's.
Candidates candidates_for(const Fit& fit, const Changes& made, std::span<const Episode> episodes,
                          std::span<const Parameter> parameters);

}  // namespace tracegap::refit
