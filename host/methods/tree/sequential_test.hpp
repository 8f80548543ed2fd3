// A family of bets on the tree's counts.
#pragma once

#include <optional>
#include <vector>

#include "host/methods/tree/findings.hpp"

namespace tracegap {

/// What a round brought.
struct RoundData {
  const CountedTree& tree;  ///< As it was before the round.
  const kernels::Counts& counts;
  std::span<const EdgeId> edges;  ///< Its `touched_edges`.
};

/// A test knows nothing of alpha or of stopping.
class SequentialTest {
 public:
  SequentialTest() = default;
  SequentialTest(const SequentialTest&) = delete;
  SequentialTest& operator=(const SequentialTest&) = delete;
  virtual ~SequentialTest() = default;

  /// Returns the log of the e-value of all rounds so far. Its bets must keep the contract of
  /// host/stats/e_process.hpp.
  virtual double update(const RoundData& round) = 0;

  /// Where the systems seem to differ most clearly.
  [[nodiscard]] virtual std::optional<Finding> finding(const CountedTree& tree,
                                                       const SystemPair& systems) const = 0;
};

}  // namespace tracegap
