// The value of the learned policy, from episodes that had no part in learning it.
#pragma once

#include <vector>

#include "host/methods/histories/learner.hpp"
#include "host/methods/tree/tree.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::histories {

class Evaluation {
 public:
  /// Fixes the tree's policy to the learner's best actions. Whatever the tree absorbs from now on
  /// is held-out data. It must not gain nodes.
  Evaluation(Tree& tree, const Learner& learner);

  [[nodiscard]] const std::vector<Policy::Node>& policy() const { return policy_; }

  /// For each node of the policy.
  [[nodiscard]] std::vector<u64> visits(const CountedTree& tree) const;

  /// The interval misses the policy's value with a chance of about alpha, half on each side.
  [[nodiscard]] Estimate estimate(const CountedTree& tree, double gamma, double alpha) const;

 private:
  struct ObservationCount {
    u32 observation;
    Totals seen;
  };

  /// A node of the policy, with its counts when the evaluation began.
  struct Baseline {
    EdgeId edge;
    Totals visits;
    std::vector<ObservationCount> counts;
  };

  /// The counts since then, by observation.
  [[nodiscard]] static std::vector<ObservationCount> held_out(const CountedTree& tree,
                                                              const Baseline& baseline);

  std::vector<Policy::Node> policy_;
  std::vector<Baseline> baselines_;
};

}  // namespace tracegap::histories
