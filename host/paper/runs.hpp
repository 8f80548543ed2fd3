#pragma once

#include "host/model/align.hpp"
#include "kernels/workers.hpp"

namespace tracegap::paper {

/// `compare` by the paper's method. Fills in all of the result but its time.
Comparison compare_runs(const AlignedPair& models, const CompareOptions& options,
                        const kernels::Workers& workers);

}  // namespace tracegap::paper
