// What a method shows of a place in the tree.
#pragma once

#include <optional>
#include <vector>

#include "host/methods/tree/counted_tree.hpp"
#include "host/methods/tree/system_pair.hpp"
#include "tracegap/compare.hpp"

namespace tracegap {

/// A test, and what each system shows at its end.
struct Finding {
  std::vector<Step> test;  ///< Without its last observation.
  std::vector<Details::Chance> chances;
  std::optional<Witness> witness;
};

/// The systems' own chances at an edge, or else the rates that were counted.
ChancePair chances_at(EdgeId edge, const CountedTree& tree, const SystemPair& systems);

/// With a witness that ends in the branch.
Finding finding_at(const BranchId& branch, const CountedTree& tree, const SystemPair& systems);
/// Without a witness.
Finding finding_at(EdgeId edge, const CountedTree& tree, const SystemPair& systems);

/// Fills in the visits, the test and the chances.
void fill_details(const CountedTree& tree, const Finding& finding, Details& details);

/// Whether the probabilities differ by more than rounding.
bool separates(const Witness& witness);

}  // namespace tracegap
