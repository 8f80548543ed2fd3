// Takes the place of the .cu files in a build without the CUDA toolkit.
#include "kernels/cuda/runtime.hpp"

namespace tracegap::kernels {
namespace {

constexpr const char* kNoCuda = "this build has no CUDA support";

}  // namespace

std::unique_ptr<Runtime> open_runtime(unsigned /*index*/) {
  throw GpuError(kNoCuda);
}

unsigned count_gpus() {
  return 0;
}

std::optional<std::string> evident_lack_of_gpu() {
  return kNoCuda;
}

}  // namespace tracegap::kernels
