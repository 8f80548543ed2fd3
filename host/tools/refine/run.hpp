#pragma once

#include "tracegap/refine.hpp"

namespace tracegap::refining {

/// As for judging, with these options.
CompareOptions comparing_options(const RefineOptions& options);

struct RunResult {
  Refinement refinement;
  /// Of all passes over the episodes.
  double work;
};

/// `refine`, for a model or for none. The curve changes nothing else, so benchmarks leave it out.
RunResult run(const Model* model, const AnySystem& system, RefineOptions options, bool with_curve);

}  // namespace tracegap::refining
