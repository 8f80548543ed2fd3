// Where a comparison's rounds are played.
#pragma once

#include <memory>
#include <string>

#include "host/api/devices/cost_model.hpp"
#include "kernels/backend.hpp"
#include "kernels/episode_kind.hpp"
#include "kernels/workers.hpp"
#include "tracegap/compare.hpp"

namespace tracegap {

class Devices {
 public:
  /// `options` and `workers` must outlive it. Throws `Error` if the options insist on a GPU that is
  /// missing or fails its trial.
  Devices(const CompareOptions& options, const kernels::Workers& workers,
          const GpuCosts& costs = {});

  /// A back end that sends each round to the CPU or the GPU. It throws `Error` if the GPU fails,
  /// and must not be used once this object has gone.
  std::unique_ptr<kernels::Backend> make_backend(const kernels::Systems& systems,
                                                 const kernels::EpisodeKind& kind);

  /// Says in the result, whose sampler must be set, what ran where and why.
  void describe(Comparison& result) const;

 private:
  class Router;

  const CompareOptions& options_;
  const kernels::Workers& workers_;
  CostModel costs_;
  std::string gpu_name_;
  std::string obstacle_;  ///< Why the GPU is not, or no longer, to be used.
  bool out_of_memory_ = false;
  u64 gpu_rounds_ = 0;
  u64 cpu_processes_ = 0;
};

}  // namespace tracegap
