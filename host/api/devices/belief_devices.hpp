// Where the belief search of a `diff` runs.
#pragma once

#include <string>

#include "host/belief/bounds/narrower.hpp"
#include "tracegap/diff.hpp"

namespace tracegap {

class BeliefDevices final : public GpuBroker {
 public:
  /// `options` must outlive it. Throws `Error` if they insist on a GPU that is missing or fails its
  /// trial; and so does a later failure of that GPU.
  explicit BeliefDevices(const CompareOptions& options);

  kernels::Gpu* gpu_for(const Outlook& outlook) override;
  [[nodiscard]] u64 gpu_bytes(u64 host_bytes) const override;
  void on_failure(const kernels::GpuError& error) override;

  /// Says what ran where, and why.
  void describe(Diff& result, std::size_t threads) const;

 private:
  [[nodiscard]] bool gpu_pays(const Outlook& outlook) const;

  const CompareOptions& options_;
  std::string gpu_name_;  ///< Empty until the search has gone there.
  std::string obstacle_;  ///< Why the GPU is not, or no longer, to be used.
};

}  // namespace tracegap
