// The traces that a pair's belief search starts from.
#pragma once

#include "host/belief/bounds/narrower.hpp"
#include "host/belief/search/directed_traces.hpp"

namespace tracegap {

/// Its witness, and where few rows were changed, traces that head for them. `systems` are the
/// question's, tabulated. They take a small part of the allowance.
std::vector<belief::Trace> first_seeds(const ValueQuestion& question, const Predictors& systems,
                                       const NarrowingLimits& allowance);

}  // namespace tracegap
