// A model as the duality commands see it: from every state at once.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "host/belief/proof/work_budget.hpp"
#include "host/systems/model/align.hpp"
#include "host/systems/model/model_data.hpp"
#include "host/systems/model/rewards.hpp"
#include "tracegap/duality.hpp"

namespace tracegap::duality {

/// In a step: no action, or any observation.
inline constexpr u32 kNone = ~u32{0};

using Steps = std::vector<IndexedStep>;
/// A number for each state.
using Column = std::vector<double>;

/// Throws `Error` for a name that the symbols lack.
u32 symbol_named(const Symbols& symbols, const std::string& name, std::string_view kind,
                 const Model& model);

struct Analysis {
  /// With `counts_rewards` it shows all that the model pays, unless rewards are to be ignored.
  /// Throws `Error` for a PSR, or for options that do not fit.
  Analysis(const Model& source, DualityOptions settings, bool counts_rewards = false);

  [[nodiscard]] const Dynamics& dynamics() const { return std::get<Dynamics>(own.system); }
  [[nodiscard]] u32 states() const { return dynamics().states; }
  [[nodiscard]] u32 actions() const { return dynamics().actions; }
  /// Whether each action has one outcome.
  [[nodiscard]] bool is_deterministic() const;
  /// The default depends on whether the dual must be finite.
  [[nodiscard]] u32 machine_depth() const;

  /// The predictions of a step followed by an experiment, from those of the experiment.
  [[nodiscard]] Column prepend(const IndexedStep& step, const Column& after) const;
  [[nodiscard]] Column predictions(const Steps& steps) const;
  /// By observation, the states that the action can lead to, in order. If `blind`, all are under 0.
  [[nodiscard]] std::map<u32, std::vector<u32>> successors(std::span<const u32> from, u32 action,
                                                           bool blind) const;
  /// The tests with no action, if states have outputs.
  [[nodiscard]] std::vector<IndexedStep> output_tests() const;
  [[nodiscard]] Experiment spell(const Steps& steps) const;

  DualityOptions options;
  /// Present if rewards count, and the model pays several at once.
  std::optional<NumberedRewards> numbered;
  Model model;
  /// It also calls `on_progress`.
  mutable WorkBudget budget;
  /// The bytes at which a machine or a search is cut.
  u64 room;
  OwnSystem own;
  /// Empty unless states have outputs of their own.
  std::vector<u32> outputs;
};

/// What a step or a node costs beside its entries, in names and allocations.
inline constexpr u64 kStepWork = 64;
/// A step of an experiment, from being spelled to being written out.
inline constexpr u64 kStepBytes = 256;
/// The same for a prediction.
inline constexpr u64 kPredictionBytes = 64;

/// Whether a machine gets no further node, which it then notes in `end`.
inline bool cuts(Machine::End& end, bool is_full, bool is_too_deep) {
  if (is_full || is_too_deep)
    end = std::max(end, is_full ? Machine::End::kSize : Machine::End::kDepth);
  return is_full || is_too_deep;
}

double mean_under(std::span<const Weighted> belief, const Column& column);

/// Whether no entries are further apart than epsilon, or than rounding.
bool alike(const Column& first, const Column& second, double epsilon);

}  // namespace tracegap::duality
