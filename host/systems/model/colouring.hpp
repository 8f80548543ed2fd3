// Colour refinement on two models side by side, to find a pairing of their observations under which
// they are the same graph.
#pragma once

#include <array>
#include <vector>

#include "kernels/portability.hpp"

namespace tracegap {

using Colour = u64;
using Colours = std::array<std::vector<Colour>, 2>;

/// Sums of these stand for multisets, so every bit has to depend on every other.
inline Colour blend(Colour a, Colour b) {
  Colour mixed = (a + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ (mixed >> 31) ^ b) * 0x94d049bb133111eb;
  return (mixed ^ (mixed >> 29)) * 0xd6e8feb86659fd93 + (mixed >> 32);
}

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
