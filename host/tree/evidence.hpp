// Anytime-valid tests that the systems differ, and the verdict of several together.
#pragma once

#include <optional>
#include <vector>

#include "host/tree/findings.hpp"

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

  /// Returns the log of the e-value of all rounds so far. For equivalent systems, a round must not
  /// raise the e-value on average, whatever came before.
  virtual double update(const RoundData& round) = 0;

  /// Where the systems seem to differ most clearly.
  [[nodiscard]] virtual std::optional<Finding> finding(const CountedTree& tree,
                                                       const SystemPair& systems) const = 0;
};

/// Splits alpha between tests. By Ville's inequality and the union bound, the chance that the
/// p-value of equivalent systems ever falls to alpha is at most alpha.
class Evidence {
 public:
  struct Share {
    SequentialTest* test;
    double of_alpha;
  };

  /// The tests must outlive this, and their shares sum to at most 1.
  explicit Evidence(std::vector<Share> shares);

  void update(const RoundData& round);

  [[nodiscard]] double p_value() const { return p_value_; }
  /// The test that gave the p-value.
  [[nodiscard]] const SequentialTest& strongest() const { return *strongest_; }

 private:
  std::vector<Share> shares_;
  const SequentialTest* strongest_;
  double p_value_ = 1;
};

}  // namespace tracegap
