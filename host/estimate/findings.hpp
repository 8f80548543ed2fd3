// What the counts say beyond the verdict and the value.
#pragma once

#include <optional>

#include "host/estimate/system_pair.hpp"
#include "host/estimate/tree.hpp"
#include "tracegap/compare.hpp"

namespace tracegap::estimate {

/// An edge and one of its observations.
struct Spot {
  u32 edge;
  u32 observation;
};

/// Of the gaps that chance does not explain, the one that adds most to the divergence; failing
/// that, the most surprising.
std::optional<Spot> find_witness(const Tree& tree, const SystemPair& systems, double gamma,
                                 const kernels::Workers& workers);

/// The systems' own chances at an edge, or else the rates that were counted.
ChancePair chances_at(u32 edge, const Tree& tree, const SystemPair& systems);
Witness witness_at(const Spot& spot, const Tree& tree, const SystemPair& systems);

/// Fills in the visits, and the test and the chances of one edge.
void describe_tree(const Tree& tree, const SystemPair& systems, u32 edge, Details& details);

/// Whether the probabilities differ by more than rounding.
bool separates(const Witness& witness);

Search describe_search(const Tree& tree, double alpha);

}  // namespace tracegap::estimate
