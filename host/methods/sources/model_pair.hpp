#pragma once

#include <array>
#include <memory>
#include <optional>

#include "host/methods/sources/crowd_sampler.hpp"
#include "host/methods/sources/history_table.hpp"
#include "host/methods/tree/system_pair.hpp"
#include "host/systems/model/align.hpp"
#include "host/systems/model/predictor.hpp"
#include "host/systems/model/sampling_table.hpp"
#include "kernels/backend.hpp"

namespace tracegap {

/// Two models, sampled from their tables.
class ModelPair final : public SystemPair {
 public:
  /// `workers` must outlive the pair.
  ModelPair(AlignedPair models, u64 seed, const kernels::Workers& workers);

  [[nodiscard]] const Predictors& predictors() const { return predictors_; }

  /// For making back ends, which this pair must outlive.
  [[nodiscard]] kernels::Systems systems() const;
  /// Gives a back end the tables that grow with the tree.
  void prepare(const Tree& tree, kernels::Backend& backend);
  /// Takes the back end for the run, and forgets any tree that came before.
  void use(std::unique_ptr<kernels::Backend> backend);
  /// From now on deals crowds, and leaves the back end only what is too thin for that.
  void deal_crowds(const CrowdSettings& settings);

  [[nodiscard]] const Alphabet& alphabet() const override { return models_; }
  [[nodiscard]] TreeSpec tree_spec(u32 horizon, u64 max_bytes) const override;
  [[nodiscard]] bool has_cheap_episodes() const override { return true; }
  void freeze(const Tree& tree, const Round& round) override;
  void run(u64 first, u64 count) override;
  const kernels::Counts& collect() override;
  [[nodiscard]] u64 steps_per_launch() const override;
  std::unique_ptr<Lockstep> start_lockstep(u64 first_episode, u32 episodes,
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
  const kernels::Workers& workers_;
  std::unique_ptr<kernels::Backend> backend_;
  std::unique_ptr<CrowdSampler> crowds_;
};

}  // namespace tracegap
