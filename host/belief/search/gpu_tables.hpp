#pragma once

#include <memory>

#include "host/systems/model/predictor.hpp"
#include "kernels/beliefs/forest.hpp"
#include "kernels/cuda/gpu.hpp"

namespace tracegap::belief {

/// Lays the systems out for the GPU, and sends them there with the trees so far. Every side must be
/// a filter with its `shown`. Sides that share a filter share its tables.
std::unique_ptr<kernels::beliefs::Forest> plant_on_gpu(
    const kernels::Gpu& gpu, std::span<const Predictors* const> systems,
    std::span<const kernels::beliefs::Pair> pairs, std::span<const kernels::beliefs::Cell> cells,
    u64 max_bytes, const kernels::Workers& workers);

}  // namespace tracegap::belief
