// Which states, and which beliefs, no experiment tells apart.
#pragma once

#include <optional>
#include <vector>

#include "host/belief/proof/trace_search.hpp"
#include "host/tools/duality/analysis.hpp"

namespace tracegap::duality {

/// Runs `equiv` on the model against itself, from two beliefs.
class Separator {
 public:
  explicit Separator(const Analysis& analysis) : analysis_(analysis), memory_(analysis.budget) {}

  /// It does not look at the states' own outputs.
  TraceSearch between(BeliefView first, BeliefView second, Question question);

 private:
  const Analysis& analysis_;
  WorkBudget::Claim memory_;
  std::optional<AlignedPair> pair_;  ///< Made when it is first needed.
};

/// The experiments that ε-equivalence goes by: those of one step, and the core tests, of which all
/// others are linear combinations.
std::vector<Column> epsilon_tests(const Analysis& analysis);

/// By state, numbered in order of their first states. It is decided over all experiments, and
/// ignores epsilon.
std::vector<u32> state_classes(const Analysis& analysis);

/// The states of each class.
std::vector<std::vector<u32>> members_of(const std::vector<u32>& classes);

}  // namespace tracegap::duality
