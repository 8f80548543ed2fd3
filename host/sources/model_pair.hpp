#pragma once

#include <array>
#include <memory>
#include <optional>

#include "host/estimate/system_pair.hpp"
#include "host/model/align.hpp"
#include "host/model/predictor.hpp"
#include "host/model/sampling_table.hpp"
#include "host/sources/history_table.hpp"

namespace tracegap {

/// Two models, sampled from their tables.
class ModelPair final : public estimate::SystemPair {
 public:
  /// `workers` must outlive the pair.
  ModelPair(AlignedPair models, u64 seed, const kernels::Workers& workers,
            Method method = Method::kConditioned);

  [[nodiscard]] const Predictors& predictors() const { return predictors_; }

  /// For making back ends, which this pair must outlive.
  [[nodiscard]] kernels::Systems systems() const;
  /// Gives a back end the tables that grow with the tree.
  void prepare(const estimate::Tree& tree, kernels::Backend& backend);
  /// Takes the back end for the run, and forgets any tree that came before.
  void use(std::unique_ptr<kernels::Backend> backend);

  [[nodiscard]] const Alphabet& alphabet() const override { return models_; }
  [[nodiscard]] estimate::TreeShape shape(u32 horizon, u64 max_bytes) const override;
  kernels::Backend& backend_for(const estimate::Tree& tree) override;
  std::unique_ptr<estimate::Party> start_party(u64 first_episode, u32 episodes,
                                               std::span<const u32> planned) override;
  [[nodiscard]] std::optional<ChancePair> chances_after(std::span<const IndexedStep> history,
                                                        u32 action) const override {
    return predictors_.chances_after(history, action);
  }

 private:
  AlignedPair models_;
  Predictors predictors_;
  /// Each side has one of these two.
  std::array<std::unique_ptr<SamplingTable>, 2> by_state_;
  std::array<std::unique_ptr<HistoryTable>, 2> by_history_;
  u64 seed_;
  u32 dead_;
  const kernels::Workers& workers_;
  std::unique_ptr<kernels::Backend> backend_;
};

}  // namespace tracegap
