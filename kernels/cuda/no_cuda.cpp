// Takes the place of the .cu files in a build without the CUDA toolkit.
#include "kernels/cuda/belief_forest.hpp"
#include "kernels/cuda/runtime.hpp"

namespace tracegap::kernels {
namespace {

constexpr const char* kNoCuda = "this build has no CUDA support";

}  // namespace

std::unique_ptr<Runtime> open_runtime(unsigned /*index*/) {
  throw GpuError(kNoCuda);
}

std::unique_ptr<beliefs::Forest> beliefs::make_gpu_forest(const GpuFacts& /*gpu*/,
                                                          const Transplant& /*transplant*/) {
  throw GpuError(kNoCuda);
}

unsigned count_gpus() {
  return 0;
}

std::optional<std::string> evident_lack_of_gpu() {
  return kNoCuda;
}

}  // namespace tracegap::kernels
