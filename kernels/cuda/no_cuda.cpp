// Takes the place of cuda_backend.cu in a build without the CUDA toolkit.
#include <stdexcept>

#include "kernels/cuda/cuda_backend.hpp"

namespace tracegap::kernels {

unsigned count_gpus() {
  return 0;
}

GpuProbe probe_gpu(unsigned /*index*/) {
  return {false, "this build has no CUDA support"};
}

std::unique_ptr<Backend> make_cuda_backend(const Systems&, const EpisodeKind&, const LaunchShape&) {
  throw std::runtime_error(probe_gpu().description);
}

}  // namespace tracegap::kernels
