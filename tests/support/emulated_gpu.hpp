#pragma once

#include <memory>

#include "kernels/cuda/cuda_backend.hpp"

namespace tracegap::test {

/// The GPU back end on Thrust's host system, with the threads of each block run in turn. It is null
/// in a build without the CUDA toolkit, which is where Thrust comes from.
std::unique_ptr<kernels::Backend> make_emulated_gpu(const kernels::Systems& systems,
                                                    const kernels::EpisodeKind& kind,
                                                    const kernels::LaunchShape& shape);

}  // namespace tracegap::test
