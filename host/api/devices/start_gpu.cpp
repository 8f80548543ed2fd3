#include "host/api/devices/gpus.hpp"
#include "tracegap/gpu.hpp"

namespace tracegap {

std::future<void> start_gpu(unsigned index) {
  return std::async(std::launch::async, [index] {
    try {
      if (!kernels::evident_lack_of_gpu()) SharedGpu::at(index).start();
    } catch (const kernels::GpuError&) {
      return;
    }
  });
}

}  // namespace tracegap
