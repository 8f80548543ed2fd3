#pragma once

#include "kernels/cuda/gpu.hpp"

namespace tracegap {

/// Whether the GPU values made-up pairs as the CPU does. It takes milliseconds.
bool passes_belief_trial(kernels::Gpu& gpu);

}  // namespace tracegap
