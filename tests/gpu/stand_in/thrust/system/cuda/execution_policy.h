// Takes the place of one header of Thrust, whose real algorithms then run on its host system.
#pragma once

#include <cuda_runtime.h>
#include <thrust/execution_policy.h>

#include "kernels/cuda/calls.hpp"

namespace thrust::cuda {

struct StandInPolicy {
  template <class Allocator>
  const StandInPolicy& operator()(Allocator&& /*for_temporaries*/) const {
    return *this;
  }

  /// An algorithm comes after all that was queued. It counts as a launch and a synchronisation.
  [[nodiscard]] auto on(cudaStream_t stream) const {
    ++tracegap::stand_in::usage.launches;
    tracegap::kernels::check(cudaStreamSynchronize(stream), "running an algorithm");
    return thrust::host;
  }
};

inline constexpr StandInPolicy par;
inline constexpr StandInPolicy par_nosync;

}  // namespace thrust::cuda
