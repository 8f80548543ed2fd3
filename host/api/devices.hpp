#pragma once

#include <functional>
#include <memory>
#include <string>

#include "host/sources/model_pair.hpp"
#include "kernels/backend.hpp"
#include "kernels/cuda/cuda_backend.hpp"
#include "tracegap/compare.hpp"

namespace tracegap {

struct ChosenDevice {
  std::unique_ptr<kernels::Backend> backend;
  Device device;
  std::string detail;
};

/// The way to the GPU. Tests put others in its place.
struct GpuAccess {
  std::function<kernels::GpuProbe(unsigned index)> probe = kernels::probe_gpu;
  std::function<std::unique_ptr<kernels::Backend>(const kernels::Systems&,
                                                  const kernels::EpisodeKind&)>
      open = [](const kernels::Systems& systems, const kernels::EpisodeKind& kind) {
        return kernels::make_cuda_backend(systems, kind);
      };
};

/// A GPU is used only after a small batch on it has matched the CPU. Throws `Error` if the options
/// insist on a GPU that is missing or fails.
ChosenDevice choose_device(ModelPair& pair, const kernels::EpisodeKind& kind,
                           const CompareOptions& options, const kernels::Workers& workers,
                           const GpuAccess& gpu = {});

}  // namespace tracegap
