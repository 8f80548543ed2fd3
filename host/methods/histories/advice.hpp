// What two models' own tables say of where they differ. It only chooses actions and bets, so the
// test stays fair and the estimate still comes from held-out counts.
#pragma once

#include <vector>

#include "host/methods/tree/settings.hpp"
#include "host/methods/tree/tree.hpp"
#include "host/systems/model/predictor.hpp"

namespace tracegap::histories {

enum class Agreement {
  kUnknown,
  /// No trace was found that differs by enough for the run's episodes to show it.
  kClose,
  /// No trace differs by more than rounding.
  kEqual,
};

/// The exact numbers of an edge. Its two sums are of the best tester that starts with the edge and
/// stays among the known ones. They part ways on rare histories: the divergence weighs one by the
/// square of its chance, and the evidence by its chance.
struct KnownEdge {
  double reward = 0;
  double value = 0;
  /// About what an episode that heads here adds to the log e-value, at this step and later ones.
  double evidence = 0;
  /// Empty unless there is a reward.
  ChancePair chances{};
};

struct ModelAdvice {
  Agreement agreement = Agreement::kUnknown;
  /// Whether a trace was found, and confirmed, whose probabilities differ.
  bool has_witness = false;
  bool interrupted = false;
  /// The tree's first edges, in order. Empty unless they show a difference.
  std::vector<KnownEdge> edges{};
  /// The tester that gathers evidence fastest, from the root down.
  std::vector<EdgeId> route{};
};

/// Searches beliefs for the testers that set the models apart, and adds their histories to a new
/// tree. It gives up by work, never by the clock. The pair must have kept its written numbers.
ModelAdvice consult(const Predictors& given, const TreeSettings& settings, Tree& tree);

}  // namespace tracegap::histories
