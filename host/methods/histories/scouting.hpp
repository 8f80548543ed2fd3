// How much of a run goes into reading the models.
#pragma once

#include <memory>

#include "host/methods/histories/exact_tree.hpp"
#include "host/methods/tree/settings.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::histories {

enum class Kinship {
  kUnknown,
  /// No trace was found that differs by enough for the run's episodes to show it.
  kClose,
  /// No trace differs by more than rounding.
  kEqual,
};

struct Scouting {
  /// Null unless the models show a difference.
  std::unique_ptr<ExactTree> known{};
  Kinship kinship = Kinship::kUnknown;
  /// Whether a trace was found, and confirmed, whose probabilities differ.
  bool has_witness = false;
  bool interrupted = false;
};

/// Looks for the policies that set two models apart. It gives up by work, never by the clock. The
/// pair must have kept its written numbers.
Scouting scout(const Predictors& models, const TreeSettings& settings);

}  // namespace tracegap::histories
