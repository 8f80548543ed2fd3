// The system that a model is mended against.
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>

#include "host/systems/model/outcome_table.hpp"
#include "host/tools/refine/guide.hpp"
#include "tracegap/refine.hpp"

namespace tracegap::refining {

/// The system failed, or showed more than a model can hold.
struct SourceFailure : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Gives episodes in the model's own actions and symbols. No episode serves twice.
struct EpisodeSource {
  EpisodeSource() = default;
  EpisodeSource(const EpisodeSource&) = delete;
  EpisodeSource& operator=(const EpisodeSource&) = delete;
  virtual ~EpisodeSource() = default;

  /// Adds so many episodes. Throws `Interrupted` or `SourceFailure`, and keeps the whole ones.
  virtual void gather(u64 count, GatheringGuide& guide, EpisodeTraces& episodes) = 0;
  /// Compares the model with at most so many fresh episodes. Throws `SourceFailure` or `Error`.
  virtual Comparison judge(const Model& model, u64 episodes, CompareOptions options) = 0;

  /// With no model, these come from the system.
  Symbols actions;
  OutcomeTable vocabulary{{}, std::nullopt};
  bool shows_at_reset = false;
  GatheringGuide::Setting setting;
  u64 episodes_spent = 0;
  u64 steps_spent = 0;
};

/// `model` may be null. All must outlive the source, and the options' episodes must not be more
/// than a log has. Throws `Error` if the model and the system do not match.
std::unique_ptr<EpisodeSource> open_source(const Model* model, const AnySystem& system,
                                           const RefineOptions& options,
                                           std::function<bool()> keep_going);

}  // namespace tracegap::refining
