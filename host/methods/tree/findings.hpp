// What a method shows of a place in the tree.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "host/methods/tree/settings.hpp"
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
ChancePair chances_at(EdgeId edge, const Tree& tree, const SystemPair& systems);

/// With a witness that ends in the branch.
Finding finding_at(const BranchId& branch, const Tree& tree, const SystemPair& systems);
/// Without a witness.
Finding finding_at(EdgeId edge, const Tree& tree, const SystemPair& systems);

/// A tester that keeps to the tree: its edge at each node, or none where it stops.
using ChooseEdge = std::function<std::optional<EdgeId>(NodeId)>;

/// From the root down, breadth first.
std::vector<EdgeId> edges_taken(const Tree& tree, const ChooseEdge& tester);

/// Fills in the policy, its visits, and the search's size and depth.
void fill_policy(const Tree& tree, const ChooseEdge& tester, const Alphabet& alphabet,
                 const TreeSettings& settings, Comparison& result);

/// Fills in the visits, the test and the chances.
void fill_details(const Tree& tree, const Finding& finding, Details& details);

/// Whether the probabilities differ by more than rounding.
bool separates(const Witness& witness);

}  // namespace tracegap
