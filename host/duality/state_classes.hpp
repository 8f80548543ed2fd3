// Which states, and which beliefs, no experiment tells apart.
#pragma once

#include <optional>
#include <vector>

#include "host/duality/subject.hpp"
#include "host/model/predictor.hpp"

namespace tracegap::duality {

/// Runs `equiv` on the model against itself, from two beliefs.
class Separator {
 public:
  explicit Separator(const Subject& subject);

  /// A shortest trace. It does not look at the states' own outputs.
  std::optional<Steps> between(BeliefView first, BeliefView second);

 private:
  const Subject& subject_;
  AlignedPair pair_;
};

/// Random mixtures of experiments. Beliefs that they tell apart do differ.
std::vector<Column> fingerprints(const Subject& subject);

/// The experiments that ε-equivalence goes by: those of one step, and the core tests, of which all
/// others are linear combinations.
std::vector<Column> yardsticks(const Subject& subject);

/// By state, numbered in order of their first states. It is decided over all experiments, and
/// ignores epsilon.
std::vector<u32> state_classes(const Subject& subject);

/// The states of each class.
std::vector<std::vector<u32>> members_of(const std::vector<u32>& classes);

}  // namespace tracegap::duality
