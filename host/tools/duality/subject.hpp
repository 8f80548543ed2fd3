// A model as the duality commands see it: from every state at once.
#pragma once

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

/// A step with no action has one of the model's plain observations, and the others one of `own`'s.
Steps resolve(const Experiment& experiment, const Model& model, const OwnSystem& own);

struct Subject {
  /// Throws `Error` for a PSR, or for options that do not fit.
  Subject(const Model& source, const DualityOptions& settings);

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
  /// The distinct pairs of a next state and an emission, in order.
  [[nodiscard]] std::vector<std::pair<u32, u32>> arrivals(std::span<const u32> from,
                                                          u32 action) const;
  /// The tests with no action, if states have outputs.
  [[nodiscard]] std::vector<IndexedStep> output_tests() const;
  [[nodiscard]] Experiment spell(const Steps& steps) const;

  const Model& model;
  const DualityOptions& options;
  /// It also calls `on_progress`.
  mutable WorkBudget budget;
  /// The bytes at which a machine or a search is cut.
  u64 room;
  OwnSystem own;
  /// Empty unless states have outputs of their own.
  std::vector<u32> outputs;
};

/// A subject that shows all that its model pays, unless rewards are to be ignored.
struct PayingSubject {
  PayingSubject(const Model& model, const DualityOptions& settings);

  DualityOptions options;
  /// Present if the model pays several rewards at once.
  std::optional<NumberedRewards> numbered;
  Subject subject;
};

/// What a step or a node costs beside its entries, in names and allocations.
inline constexpr u64 kStepWork = 64;
/// A step of an experiment, from being spelled to being written out.
inline constexpr u64 kStepBytes = 256;
/// The same for a prediction.
inline constexpr u64 kPredictionBytes = 64;

/// Whether no entries are further apart than epsilon, or than rounding.
bool alike(const Column& first, const Column& second, double epsilon);

}  // namespace tracegap::duality
