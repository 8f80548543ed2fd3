// The traces that a pair's belief search starts from.
#pragma once

#include "host/belief/bounds/narrower.hpp"
#include "host/belief/search/compass.hpp"

namespace tracegap {

/// Its witness, and where few rows were changed, traces that head for them. `systems` are the
/// question's, tabulated. They take a small part of the allowance.
std::vector<belief::Trace> first_seeds(const ValueQuestion& question, const Predictors& systems,
                                       const Allowance& allowance);

/// More, if the first have shown only a faint `value`.
std::vector<belief::Trace> further_seeds(const ValueQuestion& question, const Predictors& systems,
                                         const Allowance& allowance, double value);

}  // namespace tracegap
