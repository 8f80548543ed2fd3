#pragma once

#include <functional>

#include "host/api/job.hpp"

namespace tracegap {

/// Runs the stages of a sampled comparison of two models. `sample` runs one. Alpha is not split,
/// since the models confirm any difference of the second stage.
Comparison sample_in_stages(const PairJob& job,
                            const std::function<Comparison(const PairJob&)>& sample);

}  // namespace tracegap
