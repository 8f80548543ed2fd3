#include <string>

#include "kernels/cuda/calls.hpp"

namespace tracegap::kernels {
namespace {

/// CUDA numbers its versions as 1000 times the major one plus 10 times the minor.
constexpr int kNeededMajor = CUDART_VERSION / 1000;

/// Any driver for the same major version will do.
std::string driver_shortfall() {
  const std::string release = kNeededMajor == 12   ? " (release 525 or later)"
                              : kNeededMajor == 13 ? " (release 580 or later)"
                                                   : "";
  const std::string need =
      "this build needs an NVIDIA driver for CUDA " + std::to_string(kNeededMajor) + release;
  int found = 0;
  cudaDriverGetVersion(&found);
  if (found == 0) return need + ", and none was found";
  return need + ", and the one found is for CUDA " + std::to_string(found / 1000) + "." +
         std::to_string(found % 1000 / 10);
}

template <class Argument>
auto* driver_function(const char* name) {
  void* address = nullptr;
#if CUDART_VERSION >= 12050
  check(cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault),
        "asking the driver");
#else
  check(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault), "asking the driver");
#endif
  if (address == nullptr) throw GpuError(driver_shortfall());
  return reinterpret_cast<int (*)(Argument)>(address);
}

/// A thread that has used no GPU seems to be on GPU 0, and cudaSetDevice(0) would start that one.
/// So it is the driver's context that is restored, which may be none.
struct ContextCalls {
  int (*get)(void**) = driver_function<void**>("cuCtxGetCurrent");
  int (*set)(void*) = driver_function<void*>("cuCtxSetCurrent");
};

const ContextCalls& context_calls() {
  static const ContextCalls calls;
  return calls;
}

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  if (status == cudaErrorMemoryAllocation) throw GpuOutOfMemory();
  if (status == cudaErrorInsufficientDriver) throw GpuError(driver_shortfall());
  if (status == cudaErrorNoDevice) throw GpuError("no NVIDIA GPU was found");
  throw GpuError(std::string("CUDA failed while ") + doing + ": " + cudaGetErrorString(status));
}

DeviceScope::DeviceScope(int device) {
  context_calls().get(&callers_context_);
  check(cudaSetDevice(device), "choosing the GPU");
}

DeviceScope::~DeviceScope() {
  context_calls().set(callers_context_);
}

}  // namespace tracegap::kernels
