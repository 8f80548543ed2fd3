// The value of the learned policy, from episodes that had no part in learning it.
#pragma once

#include <vector>

#include "host/methods/tree/findings.hpp"

namespace tracegap::histories {

class Evaluation {
 public:
  /// Fixes the tree's policy to the tester's actions. Whatever the tree absorbs from now on is
  /// held-out data. It must not gain nodes.
  Evaluation(Tree& tree, const ChooseEdge& tester);

  [[nodiscard]] Estimate estimate(const Tree& tree, double gamma, double alpha) const;

 private:
  /// An edge of the tester, with its counts when the evaluation began.
  struct Baseline {
    EdgeId edge;
    Totals visits;
    std::vector<Branch> branches;  ///< By observation.
  };

  std::vector<Baseline> baselines_;
};

}  // namespace tracegap::histories
