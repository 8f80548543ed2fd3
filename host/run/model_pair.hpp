#pragma once

#include <array>
#include <memory>

#include "host/estimate/system_pair.hpp"
#include "host/model/align.hpp"
#include "host/model/sampling_table.hpp"

namespace tracegap {

/// Two models, sampled from their tables.
class ModelPair final : public estimate::SystemPair {
 public:
  ModelPair(AlignedPair models, u64 seed);

  /// For making back ends, which this pair must outlive.
  [[nodiscard]] kernels::Systems systems() const {
    return {{tables_[0].view(), tables_[1].view()}, seed_};
  }
  void use(std::unique_ptr<kernels::Backend> backend) { backend_ = std::move(backend); }

  [[nodiscard]] const std::vector<std::string>& actions() const override { return models_.actions; }
  [[nodiscard]] const std::vector<std::string>& observations() const override {
    return models_.observations;
  }
  kernels::Backend& backend() override { return *backend_; }
  std::unique_ptr<estimate::Party> start_party(u64 first_episode, u32 episodes) override;
  [[nodiscard]] double predict(u32 system, std::span<const IndexedStep> trace) const override {
    return last_step_probability(models_.systems[system], trace);
  }

 private:
  AlignedPair models_;
  std::array<SamplingTable, 2> tables_;
  u64 seed_;
  std::unique_ptr<kernels::Backend> backend_;
};

}  // namespace tracegap
