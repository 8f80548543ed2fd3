// Colour refinement on two models side by side, to find a pairing of their observations under which
// they are the same graph.
#pragma once

#include <array>
#include <vector>

#include "host/core/hashing.hpp"
#include "kernels/portability.hpp"

namespace tracegap {

/// A hash. A sum of them stands for a multiset.
using Colour = u64;
using Colours = std::array<std::vector<Colour>, 2>;

/// The part of a model that can be reached. Its observations are numbered without gaps.
struct ColouredGraph {
  struct Edge {
    u32 from;
    u32 to;
    Colour colour;
  };

  std::vector<Edge> edges;
  std::vector<Colour> states;
  std::vector<u32> observation_of;  ///< By state.
};

enum class Likeness { kSame, kOther, kUnsettled };

/// Whether no refinement tells the graphs apart, given their observations' colours.
bool look_alike(const std::array<ColouredGraph, 2>& graphs, const Colours& observations);

/// Refines the observations' colours until each is that of one observation in each graph.
/// `preferred` colours say which to try together first. With `kUnsettled`, the graphs look alike,
/// but are too symmetric to finish in reasonable time.
Likeness tell_apart(const std::array<ColouredGraph, 2>& graphs, Colours& observations,
                    const Colours& preferred);

}  // namespace tracegap
